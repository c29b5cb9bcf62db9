package streams

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/relay"
)

// dialHomeAPI reaches the endpoint that the agent itself has found to be ready. The
// connection is closed when the agent has moved to another, or has found that one
// again, so its client dials again and gets through.
func dialHomeAPI(ctx context.Context, l *link.Link, callers *Callers, argument string) (io.ReadWriteCloser, error) {
	// The relay runs in the host, so the host could make it ask for anything.
	if !slices.ContainsFunc(l.Config().Offloads, func(o contract.Offload) bool { return o.APIAccess == contract.APIAccessHome }) {
		return nil, fmt.Errorf("no OffloadPolicy of link %s has apiAccess: Home", l.ID)
	}
	_, address, err := relay.SplitCaller(argument)
	if err != nil {
		return nil, err
	}
	caller, err := callers.At(ctx, address)
	if err != nil {
		return nil, err
	}
	if caller != nil {
		if o := l.Config().Offload(caller.Namespace); o == nil || o.APIAccess != contract.APIAccessHome {
			return nil, fmt.Errorf("the OffloadPolicy of %s/%s does not have apiAccess: Home", caller.Namespace, caller.Name)
		}
	}
	conn, err := dialEndpoint(ctx, l.Home)
	if err != nil {
		if l.Home.Up() {
			return nil, err
		}
		conn = deadConn()
	}
	return newHomeConn(ctx, l.Home, conn), nil
}

func dialEndpoint(ctx context.Context, home *kube.Connection) (net.Conn, error) {
	config, err := home.Config()
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	return config.Dial(ctx, "tcp", net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443")))
}
