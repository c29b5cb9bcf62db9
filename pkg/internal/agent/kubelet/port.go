package kubelet

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/internal/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/agent/link"
	"github.com/exclave-dev/exclave/pkg/internal/agent/streams"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// Port is one link's kubelet port. Each link has its own listener, since a
// request for metrics names neither a pod nor a node.
type Port struct {
	link    *link.Link
	streams *streams.Streams
	// local is where the listener can be dialled from this process.
	local atomic.Pointer[string]
}

// New returns a link's port, and makes it a target of the link's stream to home.
func New(l *link.Link, s *streams.Streams) *Port {
	p := &Port{link: l, streams: s}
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
	if !cluster.Await(ctx, l.HomePods.Filled(), l.HostPods.Filled(), l.HomeNodes.Filled()) {
		return nil
	}
	listener, err := listen(where, l.Address)
	if err != nil {
		return fmt.Errorf("opening the kubelet port: %w", err)
	}
	defer listener.Close()
	p.local.Store(new(listener.Addr().String()))
	defer p.local.Store(nil)

	group, ctx := errgroup.WithContext(ctx)
	serving := &certificates{from: where.certificate, home: l.Home.Client, local: l.Local, name: contract.LinkName(l.ID), log: l.Log}
	getCertificate, err := serving.start(ctx)
	if err != nil {
		return err
	}
	routes := &handler{link: l, guard: newGuard(l.Home.Client, l.Log), usage: &usage{scrape: p.scrape}}
	server := &http.Server{
		Handler:           routes.routes(),
		TLSConfig:         &tls.Config{MinVersion: tls.VersionTLS12, ClientAuth: tls.RequestClientCert, GetCertificate: getCertificate},
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       90 * time.Second,
		ErrorLog:          slog.NewLogLogger(l.Log.Handler(), slog.LevelDebug),
	}
	group.Go(func() error { return server.ServeTLS(listener, "", "") })
	group.Go(func() error {
		<-ctx.Done()
		return server.Close()
	})
	group.Go(func() error {
		var published link.Kubelet
		return p.locate(ctx, where, int32(listener.Addr().(*net.TCPAddr).Port), func(addresses []corev1.NodeAddress, port int32) error {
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

// listen opens the first free port from the kubelet's own, which is the one
// that firewalls let an API server dial.
func listen(where placement, address string) (net.Listener, error) {
	const tries = 5000
	if where.viaRelay {
		return net.Listen("tcp", "127.0.0.1:0")
	}
	if address == "" {
		return nil, errors.New("the agent has no address; give it --address")
	}
	for port := contract.KubeletPort; ; port++ {
		listener, err := net.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(port)))
		if errors.Is(err, syscall.EADDRNOTAVAIL) {
			// The address is not this machine's own, but one that is forwarded to it.
			listener, err = net.Listen("tcp", ":"+strconv.Itoa(port))
		}
		if !errors.Is(err, syscall.EADDRINUSE) || port == contract.KubeletPort+tries {
			return listener, err
		}
	}
}

func (p *Port) scrape(ctx context.Context, hostNode string) (io.ReadCloser, error) {
	return p.streams.Host.Dial(ctx, contract.TargetNodeMetrics, hostNode)
}
