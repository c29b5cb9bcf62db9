package kubelet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/streams"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// Port is one link's kubelet port.
type Port struct {
	link    *link.Link
	streams *streams.Streams
	// shared serves the links whose home dials the agent itself. They all have one home.
	shared *Listener
	// local is where the listener can be dialled from this process.
	local atomic.Pointer[string]
	// joined is the listener, while it serves this link.
	joined atomic.Pointer[Listener]
}

// New returns a link's port, and makes it a target of the link's stream to home.
func New(l *link.Link, s *streams.Streams, shared *Listener) *Port {
	p := &Port{link: l, streams: s, shared: shared}
	s.Home.Targets[contract.TargetKubelet] = func(ctx context.Context, _ string) (io.ReadWriteCloser, error) {
		local := p.local.Load()
		if local == nil {
			return nil, errors.New("the kubelet port is not open")
		}
		return new(net.Dialer).DialContext(ctx, "tcp", *local)
	}
	return p
}

// placement is all of a link's config that the listener depends on.
type placement struct {
	viaRelay, viaService bool
	clusterAddress       string
	certificate          contract.Certificate
}

func placementOf(config *contract.Link) placement {
	where := placement{viaRelay: config.HasKubeletRelay(), viaService: config.HasKubeletService(), clusterAddress: config.Agent.Address}
	if config.Agent.Certificate != nil {
		where.certificate = *config.Agent.Certificate
	}
	return where
}

// Run serves the port, and keeps its address in the link, until ctx ends.
func (p *Port) Run(ctx context.Context, l *link.Link) error {
	return link.Follow(ctx, l, placementOf, p.serve)
}

func (p *Port) serve(ctx context.Context, where placement) error {
	l := p.link
	if !watched.Await(ctx, l.HomePods.Filled(), l.HostPods.Filled(), l.HomeNodes.Filled()) {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	serving := newCertificates(l, where)
	routes := &handler{link: l, guard: newGuard(l.Home.Client, l.Log), usage: &usage{scrape: p.scrape}}
	self := &member{link: l, routes: routes.routes(), certificates: serving, ctx: ctx}
	listener, open := p.listenerFor(where)
	address, leave, err := listener.join(self, open)
	if err != nil {
		return fmt.Errorf("opening the kubelet port: %w", err)
	}
	defer leave()
	p.local.Store(new(address.String()))
	defer p.local.Store(nil)
	p.joined.Store(listener)
	defer p.joined.Store(nil)

	group.Go(func() error {
		return listener.first.Each(ctx, func(ctx context.Context, first *member) error {
			if first != self {
				return nil
			}
			return serving.keep(ctx)
		})
	})
	group.Go(func() error {
		var published link.Kubelet
		return p.locate(ctx, where, int32(address.Port), func(addresses []corev1.NodeAddress, port int32) error {
			if port == published.Port && slices.Equal(addresses, published.Addresses) {
				return nil
			}
			if err := serving.cover(addresses); err != nil {
				return err
			}
			published = link.Kubelet{Addresses: addresses, Port: port}
			l.Kubelet.Set(new(published))
			l.Log.Info("serving the kubelet port", "address", addresses[0].Address, "port", port)
			return nil
		})
	})
	return group.Wait()
}

// CertificateValidity is zero unless the port is open, with a certificate that was signed or given.
// On a shared listener that may be another link's.
func (p *Port) CertificateValidity() link.Validity {
	if listener := p.joined.Load(); listener != nil {
		if first, _ := listener.first.Get(); first != nil {
			return first.certificates.validity()
		}
	}
	return link.Validity{}
}

// listenerFor returns the listener for a placement, and how to open it.
func (p *Port) listenerFor(where placement) (*Listener, func() (net.Listener, error)) {
	switch {
	case where.viaRelay:
		return &Listener{}, func() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }
	case where.viaService:
		// A node port can lead to any port, so the kubelet's own is left to the shared listener.
		return &Listener{}, func() (net.Listener, error) { return listenFrom(p.link.Address, contract.KubeletPort+1) }
	}
	return p.shared, func() (net.Listener, error) { return listenFrom(p.link.Address, contract.KubeletPort) }
}

func (p *Port) scrape(ctx context.Context, target, hostNode string) (io.ReadCloser, error) {
	return p.streams.Host.Dial(ctx, target, hostNode)
}
