// Package streams keeps a link's agent attached to its relays, and is the API
// proxy: it joins connections from the host's relay to the home API server.
package streams

import (
	"context"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
	"github.com/exclave-dev/exclave/pkg/relay"
)

// Streams are the agent's ends of a link's streams. Other parts add their
// Targets before any part runs.
type Streams struct {
	// Home stays detached when the link has no relay at home.
	Home, Host *relay.Client
	// HomeTraffic and HostTraffic count what has crossed each.
	HomeTraffic, HostTraffic Traffic
	// Callers works while its own Run does.
	Callers *Callers
}

// New returns a link's streams, with the API proxy as a target of the host's.
func New(l *link.Link) *Streams {
	s := &Streams{Callers: &Callers{link: l}}
	s.Home, s.Host = newClient(l, l.Home, &s.HomeTraffic), newClient(l, l.Host, &s.HostTraffic)
	s.Host.Targets[contract.TargetAPI] = func(ctx context.Context, argument string) (io.ReadWriteCloser, error) {
		return dialHomeAPI(ctx, l, s.Callers, argument)
	}
	return s
}

func newClient(l *link.Link, end *kube.Connection, traffic *Traffic) *relay.Client {
	return &relay.Client{
		Targets:      relay.Targets{},
		Log:          l.Log.With("cluster", end.Name),
		AwaitCluster: end.AwaitUp,
		Connect: func(ctx context.Context, pod string) (io.ReadWriteCloser, error) {
			config, err := end.Config()
			if err != nil {
				return nil, err
			}
			carrier, err := relay.PortForward(ctx, config, contract.Namespace, pod, contract.RelayAttachPort)
			if err != nil {
				return nil, err
			}
			return countedCarrier{carrier, traffic}, nil
		},
	}
}

// Run keeps the streams open until ctx ends.
func (s *Streams) Run(ctx context.Context, l *link.Link) error {
	type shape struct {
		replicas        int32
		atHome, elastic bool
	}
	return link.Follow(ctx, l,
		func(config *contract.Link) shape {
			return shape{config.Agent.Replicas, config.HasHomeRelay(), config.IsElastic()}
		},
		func(ctx context.Context, now shape) error {
			defer l.HostRelay.Set(link.RelayHealth{})
			defer l.HomeRelay.Set(link.RelayHealth{})
			pods := contract.RelayPods(l.ID, now.replicas)
			host := relayMonitor{client: s.Host, end: l.Host, pods: pods, health: &l.HostRelay, hostNodes: l.HostNodes}
			group, ctx := errgroup.WithContext(ctx)
			var asleep watched.Value[bool]
			if now.elastic {
				host.awaitsNode = func() bool {
					return !slices.ContainsFunc(l.HostPods.By(cluster.ByLink, l.ID), func(pod *cluster.Pod) bool { return pod.NodeName != "" && !pod.Finished })
				}
				group.Go(func() error { return (&relayScaler{link: l, replicas: now.replicas, asleep: &asleep}).run(ctx) })
			}
			group.Go(func() error { return (&holdReleaser{link: l, relay: s.Host}).run(ctx) })
			group.Go(func() error {
				return asleep.Each(ctx, func(ctx context.Context, asleep bool) error {
					if asleep {
						l.HostRelay.Set(link.RelayHealth{Known: true, Asleep: true})
						return nil
					}
					return host.keep(ctx)
				})
			})
			if now.atHome {
				home := relayMonitor{client: s.Home, end: l.Home, pods: pods, health: &l.HomeRelay, hostNodes: l.HostNodes, atHome: true}
				group.Go(func() error { return home.keep(ctx) })
			} else {
				l.HomeRelay.Set(link.RelayHealth{Known: true})
			}
			return group.Wait()
		})
}

// keep holds the streams to a relay's pods, and follows its health, until ctx ends.
func (m relayMonitor) keep(ctx context.Context) error {
	var running sync.WaitGroup
	running.Go(func() { m.client.Run(ctx, m.pods) })
	running.Go(func() { m.run(ctx) })
	running.Wait()
	return nil
}
