// Package streams keeps a link's agent attached to its relays, and is the API
// proxy: it joins connections from the host's relay to the home API server.
package streams

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"sync"

	"github.com/exclave-dev/exclave/pkg/internal/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/agent/link"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
	"github.com/exclave-dev/exclave/pkg/internal/relay"
)

// Streams are the agent's ends of a link's streams. Other parts add their
// Targets before any part runs.
type Streams struct {
	// Home stays detached when the link has no relay at home.
	Home, Host *relay.Client
}

// New returns a link's streams, with the API proxy as a target of the host's.
func New(l *link.Link) *Streams {
	s := &Streams{Home: client(l, l.Home), Host: client(l, l.Host)}
	s.Host.Targets[contract.TargetAPI] = func(ctx context.Context, _ string) (io.ReadWriteCloser, error) {
		return dialHome(ctx, l)
	}
	return s
}

func client(l *link.Link, end *cluster.Connection) *relay.Client {
	return &relay.Client{
		Targets: relay.Targets{},
		Log:     l.Log.With("cluster", end.Name),
		AwaitCluster: func(ctx context.Context) {
			for health, changed := end.Health.Get(); !health.Up && cluster.Await(ctx, changed); {
				health, changed = end.Health.Get()
			}
		},
		Connect: func(ctx context.Context, pod string) (io.ReadWriteCloser, error) {
			config, err := end.Config()
			if err != nil {
				return nil, err
			}
			return relay.PortForward(ctx, config, contract.Namespace, pod, contract.RelayAttachPort)
		},
	}
}

// Run keeps the streams open until ctx ends.
func (s *Streams) Run(ctx context.Context, l *link.Link) error {
	type shape struct {
		replicas int32
		atHome   bool
	}
	return Follow(ctx, l,
		func(config *contract.Link) shape { return shape{config.Agent.Replicas, config.HasHomeRelay()} },
		func(ctx context.Context, now shape) error {
			pods := contract.RelayPods(l.ID, now.replicas)
			var home sync.WaitGroup
			defer home.Wait()
			if now.atHome {
				home.Go(func() { s.Home.Run(ctx, pods) })
			}
			s.Host.Run(ctx, pods)
			return nil
		})
}

// dialHome reaches the endpoint that the agent itself has found to be ready. The
// connection is closed when that endpoint stops answering, so its client dials
// again and gets the next one.
func dialHome(ctx context.Context, l *link.Link) (net.Conn, error) {
	// The relay runs in the host, so the host could make it ask for anything.
	if !slices.ContainsFunc(l.Config().Offloads, func(o contract.Offload) bool { return o.APIAccess == contract.APIAccessHome }) {
		return nil, fmt.Errorf("no OffloadPolicy of link %s has apiAccess: Home", l.ID)
	}
	config, err := l.Home.Config()
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	return config.Dial(ctx, "tcp", net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443")))
}

// Follow runs run with what pick takes from the link's config, and starts it
// again when that changes. Other changes must leave open connections alone.
func Follow[T comparable](ctx context.Context, l *link.Link, pick func(*contract.Link) T, run func(context.Context, T) error) error {
	var picked cluster.Watched[T]
	picked.Set(pick(l.Config()))
	var picker sync.WaitGroup
	defer picker.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	picker.Go(func() {
		_ = l.Configs.Each(ctx, func(_ context.Context, config *contract.Link) error {
			picked.Set(pick(config))
			return nil
		})
	})
	return picked.Each(ctx, run)
}
