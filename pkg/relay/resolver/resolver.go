// Package resolver gives offloaded pods their home's DNS names, and none of the host's that
// their policy does not open. It runs in a host's relay, puts each question to the host's own DNS
// under the host's name for the Service, and words the answer in the home's names. It needs no agent.
package resolver

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay"
	"github.com/exclave-dev/exclave/pkg/relay/callers"
)

const resolvConf = "/etc/resolv.conf"

// resolver answers the questions of one link's pods.
type resolver struct {
	link string
	// upstreams are the host's DNS servers, as host:port.
	upstreams []string
	// hostDomain is empty if the relay's own search path does not show it.
	hostDomain string
	directory  func() contract.Directory
	copyOf     func(contract.Service) *corev1.Service
	pods       *callers.Index
	isNode     func(netip.Addr) bool
	misses     chan miss
}

// Options describe a resolver in a pod of Exclave's namespace.
type Options struct {
	Cluster kubernetes.Interface
	Link    string
	// IsNode is true of the addresses of the host's nodes.
	IsNode func(netip.Addr) bool
	// Unlisted is told when a pod asks for a Service that its policy does not list.
	Unlisted func(ctx context.Context, pod netip.Addr, service contract.Service) error
	Log      *slog.Logger
}

// Run answers for a link until ctx ends.
func Run(ctx context.Context, options Options) error {
	r, err := fromResolvConf(resolvConf)
	if err != nil {
		return err
	}
	parts, ctx := errgroup.WithContext(ctx)
	spaces := &mapped{cluster: options.Cluster, link: options.Link}
	defer spaces.running.Wait()
	var names *relay.Names
	names = relay.NewNames(options.Cluster, options.Link, options.Log, func() { spaces.follow(ctx, names.Get()) })
	r.link, r.directory, r.copyOf, r.pods, r.isNode = options.Link, names.Get, spaces.service, &spaces.pods, options.IsNode
	parts.Go(func() error { names.Run(ctx); return nil })
	parts.Go(func() error { r.reportMisses(ctx, options.Unlisted); return nil })
	parts.Go(func() error {
		// The port opens late, so that the relay that this one replaces answers meanwhile.
		// A namespace that cannot be read must not keep the others waiting for long.
		const patience = 20 * time.Second
		if !names.Await(ctx) {
			return nil
		}
		reading, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		spaces.await(reading)
		return r.listenAndServe(ctx)
	})
	return parts.Wait()
}

func (r *resolver) listenAndServe(ctx context.Context) error {
	address := ":" + strconv.Itoa(contract.RelayDNSPort)
	udp, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return errors.Join(err, udp.Close())
	}
	return r.serve(ctx, udp, tcp)
}

func (r *resolver) zone() zone {
	z := zone{link: r.link, directory: r.directory(), hostDomain: r.hostDomain, copyOf: r.copyOf}
	if z.hostDomain == "" && len(z.directory) > 0 {
		z.hostDomain = cmp.Or(z.directory[0].HostDomain, contract.DefaultClusterDomain)
	}
	return z
}

// OwnDomain returns the domain of the cluster in which this process is a pod of Exclave's, or "".
func OwnDomain() string {
	r, err := fromResolvConf(resolvConf)
	if err != nil {
		return ""
	}
	return r.hostDomain
}

func fromResolvConf(path string) (*resolver, error) {
	config, err := dns.ClientConfigFromFile(path)
	if err != nil {
		return nil, err
	}
	const queued = 256
	r := &resolver{misses: make(chan miss, queued)}
	for _, server := range config.Servers {
		r.upstreams = append(r.upstreams, net.JoinHostPort(server, config.Port))
	}
	for _, search := range config.Search {
		if domain, own := strings.CutPrefix(search, contract.Namespace+".svc."); own {
			r.hostDomain = strings.TrimSuffix(domain, ".")
		}
	}
	return r, nil
}

// serve answers on both sockets until ctx ends, and closes them.
func (r *resolver) serve(ctx context.Context, udp net.PacketConn, tcp net.Listener) error {
	servers, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _ = errors.Join(udp.Close(), tcp.Close()) })
	for _, server := range []*dns.Server{{PacketConn: udp, UDPSize: dns.DefaultMsgSize}, {Listener: tcp}} {
		server.Handler = dns.HandlerFunc(func(w dns.ResponseWriter, question *dns.Msg) {
			_ = w.WriteMsg(r.answer(ctx, w.LocalAddr().Network(), callers.Source(w.RemoteAddr()), question))
		})
		servers.Go(func() error {
			if err := server.ActivateAndServe(); !errors.Is(err, net.ErrClosed) {
				return err
			}
			return nil
		})
	}
	return servers.Wait()
}
