package services

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/exclave-dev/exclave/pkg/internal/agent/link"
	"github.com/exclave-dev/exclave/pkg/internal/agent/streams"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
	"github.com/exclave-dev/exclave/pkg/internal/relay"
)

// tunnel joins connections that start in one cluster to endpoints in the other.
type tunnel struct {
	link           *link.Link
	streams        *streams.Streams
	toHost, toHome *direction
	own            ownEnd
}

// end is a tunnel's end in one cluster, as relay.Client describes it.
type end interface {
	Attached() ([]relay.Pod, <-chan struct{})
	LastAttached() time.Time
	Listen(context.Context, relay.Pod, []relay.Route) ([]int32, error)
}

// ownEnd is the agent itself, at a home that has no relay.
type ownEnd struct {
	address string
	ports   *relay.Ports
}

func (o ownEnd) Attached() ([]relay.Pod, <-chan struct{}) {
	return []relay.Pod{{Name: contract.AgentName, IP: o.address}}, nil
}

func (ownEnd) LastAttached() time.Time { return time.Now() }

func (o ownEnd) Listen(_ context.Context, _ relay.Pod, routes []relay.Route) ([]int32, error) {
	return o.ports.Open(routes)
}

func newTunnel(l *link.Link, s *streams.Streams) *tunnel {
	t := &tunnel{link: l, streams: s, own: ownEnd{address: l.Address}}
	host := func() end { return s.Host }
	home := func() end {
		if l.Config().HasHomeRelay() {
			return s.Home
		}
		return t.own
	}
	t.toHost, t.toHome = &direction{link: l, entry: home, exit: host}, &direction{link: l, entry: host, exit: home}
	s.Home.Targets[contract.TargetService] = func(ctx context.Context, route string) (io.ReadWriteCloser, error) { return t.dialHost(ctx, route) }
	s.Host.Targets[contract.TargetService] = t.dialHome
	return t
}

// open starts a term of leadership, which the returned function ends.
func (t *tunnel) open(ctx context.Context) (finish func()) {
	t.toHost.since, t.toHome.since = time.Now(), time.Now()
	t.own.ports = relay.NewPorts(ctx, func(ctx context.Context, client net.Conn, route string) {
		conn, err := t.dialHost(ctx, route)
		if err == nil {
			err = relay.Splice(conn, client)
		}
		if err != nil && !errors.Is(err, relay.ErrCut) && ctx.Err() == nil {
			t.link.Log.Warn("cannot carry a connection", "route", route, "error", err)
		}
	})
	return func() {
		t.own.ports.Close()
		t.toHost.endpoints.Clear()
		t.toHome.endpoints.Clear()
	}
}

// announce calls the listeners whenever a cluster or a relay comes or goes, until ctx ends.
func (t *tunnel) announce(ctx context.Context, to *listeners) {
	for {
		_, home := t.link.Home.Health.Get()
		_, host := t.link.Host.Health.Get()
		_, homeRelay := t.streams.Home.Attached()
		_, hostRelay := t.streams.Host.Attached()
		to.call()
		select {
		case <-ctx.Done():
			return
		case <-home:
		case <-host:
		case <-homeRelay:
		case <-hostRelay:
		}
	}
}

func (t *tunnel) dialHost(ctx context.Context, route string) (*relay.Conn, error) {
	to, err := t.toHost.resolve(ctx, route)
	if err != nil {
		return nil, err
	}
	return t.streams.Host.Reach(ctx, to)
}

func (t *tunnel) dialHome(ctx context.Context, route string) (io.ReadWriteCloser, error) {
	to, err := t.toHome.resolve(ctx, route)
	switch {
	case err != nil:
		return nil, err
	case to.Pod != "" && t.link.Config().Home.RunsPods:
		// It is one of the host's own, which the copy does not select.
		return t.streams.Host.Reach(ctx, to)
	case to.Pod != "":
		// It is in another host, whose agent serves the port-forward.
		config, err := t.link.Home.Config()
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, relay.DefaultSilence)
		defer cancel()
		return relay.PortForward(ctx, config, to.Namespace, to.Pod, int(to.Port))
	case t.link.Config().HasHomeRelay():
		return t.streams.Home.Reach(ctx, to)
	}
	return relay.DialAddress(ctx, to.Address, to.Port)
}
