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
	"time"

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
	udp, udpErr := net.ListenPacket("udp", address)
	tcp, tcpErr := net.Listen("tcp", address)
	if err := errors.Join(udpErr, tcpErr); err != nil {
		return err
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

func (r *resolver) answer(ctx context.Context, network string, question *dns.Msg) *dns.Msg {
	failure := new(dns.Msg).SetRcode(question, dns.RcodeServerFailure)
	if len(question.Question) != 1 {
		return failure
	}
	directory := r.directory()
	asked, forwarded := question.Question[0].Name, question.Copy()
	inHost := contract.Rename(asked, contract.ClusterDomain, r.hostDomain, directory.InHost)
	forwarded.Question[0].Name = inHost
	client := &dns.Client{Net: network, Timeout: 2 * time.Second}
	for _, upstream := range r.upstreams {
		reply, _, err := client.ExchangeContext(ctx, forwarded, upstream)
		if err != nil {
			continue
		}
		reply.Question = question.Question
		renameRecords(reply, func(name string) string {
			if strings.EqualFold(name, inHost) {
				return asked
			}
			return contract.Rename(name, r.hostDomain, contract.ClusterDomain, directory.AtHome)
		})
		reply.Truncate(room(network, question))
		return reply
	}
	return failure
}

func renameRecords(reply *dns.Msg, rename func(string) string) {
	for _, section := range [][]dns.RR{reply.Answer, reply.Extra} {
		for _, record := range section {
			record.Header().Name = rename(record.Header().Name)
			switch record := record.(type) {
			case *dns.CNAME:
				record.Target = rename(record.Target)
			case *dns.SRV:
				record.Target = rename(record.Target)
			case *dns.PTR:
				record.Ptr = rename(record.Ptr)
			}
		}
	}
}

// room is the longest answer that the asker takes.
func room(network string, question *dns.Msg) int {
	if network == "tcp" {
		return dns.MaxMsgSize
	}
	if options := question.IsEdns0(); options != nil {
		return int(options.UDPSize())
	}
	return dns.MinMsgSize
}
