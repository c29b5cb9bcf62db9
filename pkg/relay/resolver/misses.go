package resolver

import (
	"context"
	"net/netip"
	"time"

	"github.com/miekg/dns"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// miss is a question for a Service that its pod's policy does not list.
type miss struct {
	from    netip.Addr
	service contract.Service
	// typed is the name without what a search path may have added.
	typed string
}

// missed never holds up an answer: what does not fit the queue is dropped.
func (r *resolver) missed(m miss) {
	select {
	case r.misses <- m:
	default:
	}
}

// reportMisses hands each pod's misses to report, once in a while, until ctx ends.
func (r *resolver) reportMisses(ctx context.Context, report func(context.Context, netip.Addr, contract.Service) error) {
	const quiet = 10 * time.Minute
	settled := cache.NewExpiring()
	for {
		select {
		case <-ctx.Done():
			return
		case m := <-r.misses:
			if _, known := settled.Get(m); !known && (r.isOutside(ctx, m.typed) || report(ctx, m.from, m.service) == nil) {
				settled.Set(m, true, quiet)
			}
		}
	}
}

// isOutside is true of a name such as example.com, which a pod's search path first makes the Service example in com.
func (r *resolver) isOutside(ctx context.Context, name string) bool {
	reply := r.askHost(ctx, "udp", new(dns.Msg).SetQuestion(name, dns.TypeA))
	return reply != nil && reply.Rcode == dns.RcodeSuccess
}
