// Package resolver lets offloaded pods use their home's DNS names. It runs in a
// host's relay, puts each question to the host's own DNS under the host's name
// for the Service, and words the answer in the home's names. It needs no agent.
package resolver

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strconv"
	"strings"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// resolver answers the questions of one link's pods.
type resolver struct {
	// upstreams are the host's DNS servers, as host:port.
	upstreams  []string
	hostDomain string
	directory  func() contract.Directory
}

// Run answers for a link, from a pod in Exclave's namespace, until ctx ends.
func Run(ctx context.Context, cluster kubernetes.Interface, link string, log *slog.Logger) error {
	r, err := fromResolvConf("/etc/resolv.conf")
	if err != nil {
		return err
	}
	address := ":" + strconv.Itoa(contract.RelayDNSPort)
	udp, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return errors.Join(err, udp.Close())
	}
	names := newDirectory(cluster, link, log)
	r.directory = names.get
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { names.informer.RunWithContext(ctx); return nil })
	parts.Go(func() error {
		// Until then, questions wait in the sockets.
		cache.WaitForCacheSync(ctx.Done(), names.informer.HasSynced)
		return r.serve(ctx, udp, tcp)
	})
	return parts.Wait()
}

func fromResolvConf(path string) (*resolver, error) {
	config, err := dns.ClientConfigFromFile(path)
	if err != nil {
		return nil, err
	}
	r := &resolver{hostDomain: contract.ClusterDomain}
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
			_ = w.WriteMsg(r.answer(ctx, w.LocalAddr().Network(), question))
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
