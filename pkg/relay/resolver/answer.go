package resolver

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

const (
	// reported is how long a question waits for its pod's address to be reported. A client gives up after five seconds.
	reported = 4 * time.Second
	// mostAliases ends a loop of ExternalName Services.
	mostAliases = 8
	aliasTTL    = 5
)

// exchange is one question, with who asks it.
type exchange struct {
	*resolver
	zone     zone
	asker    *contract.Names
	from     netip.Addr
	network  string
	question *dns.Msg
}

// answer refuses all but the link's pods.
func (r *resolver) answer(ctx context.Context, network string, from netip.Addr, question *dns.Msg) *dns.Msg {
	if len(question.Question) != 1 {
		return new(dns.Msg).SetRcode(question, dns.RcodeServerFailure)
	}
	name := question.Question[0].Name
	asker := r.asker(ctx, from, name)
	if asker == nil {
		return new(dns.Msg).SetRcode(question, dns.RcodeRefused)
	}
	reply := exchange{r, r.zone(), asker, from, network, question}.resolve(ctx, name, mostAliases)
	reply.Question = question.Question
	reply.Truncate(room(network, question))
	return reply
}

// asker returns the names of the pod at an address, or nil. For an address that may be one of
// several pods', any will do if the name means the same to them all.
func (r *resolver) asker(ctx context.Context, from netip.Addr, name string) *contract.Names {
	var agreed *contract.Names
	agree := func(pods []*netpol.Pod) bool {
		z := r.zone()
		var askers []*contract.Names
		for _, pod := range pods {
			if names := z.directory.Mapped(pod.Namespace); names != nil && !slices.Contains(askers, names) {
				askers = append(askers, names)
			}
		}
		if len(askers) > 0 && !slices.ContainsFunc(askers, func(other *contract.Names) bool { return z.lookup(other, name) != z.lookup(askers[0], name) }) {
			agreed = askers[0]
		}
		return agreed != nil
	}
	// A node stands for the link's pods on its own network, or for any whose address it has replaced.
	if r.pods.At(from) == nil && r.isNode(from) {
		all := r.pods.List()
		if onNode := slices.DeleteFunc(slices.Clone(all), func(pod *netpol.Pod) bool { return !pod.HostNetwork }); agree(onNode) || agree(all) {
			return agreed
		}
		return nil
	}
	if pod := r.pods.Await(ctx, from, reported, agree); pod != nil {
		return r.zone().directory.Mapped(pod.Namespace)
	}
	return agreed
}

func (e exchange) resolve(ctx context.Context, name string, aliases int) *dns.Msg {
	switch m := e.zone.lookup(e.asker, name); {
	case m.alias != "" && aliases > 0:
		reply := e.own(dns.RcodeSuccess)
		if e.question.Question[0].Qtype != dns.TypeCNAME {
			reply = e.resolve(ctx, m.alias, aliases-1)
		}
		alias := &dns.CNAME{Hdr: dns.RR_Header{Name: name, Rrtype: dns.TypeCNAME, Class: dns.ClassINET, Ttl: aliasTTL}, Target: m.alias}
		reply.Answer = slices.Insert(reply.Answer, 0, dns.RR(alias))
		return reply
	case m.forward != "":
		return e.forward(ctx, name, m)
	case m.unlisted != contract.Service{}:
		e.missed(miss{from: e.from, service: m.unlisted, typed: name[:len(name)-len("svc."+e.asker.Domain()+".")]})
	}
	return e.own(dns.RcodeNameError)
}

func (e exchange) own(code int) *dns.Msg {
	reply := new(dns.Msg).SetRcode(e.question, code)
	reply.Authoritative, reply.RecursionAvailable = true, true
	return reply
}

// forward asks the host's DNS under the host's name, and gives the reply in the home's.
func (e exchange) forward(ctx context.Context, name string, m meaning) *dns.Msg {
	forwarded := e.question.Copy()
	forwarded.Question[0].Name = m.forward
	reply := e.askHost(ctx, e.network, forwarded)
	if reply == nil {
		return e.own(dns.RcodeServerFailure)
	}
	renameRecords(reply, func(inHost string) string {
		if strings.EqualFold(inHost, m.forward) {
			return name
		} else if prefix, within := strings.CutSuffix("."+strings.ToLower(inHost), "."+m.inHost); within && m.inHost != "" {
			return (prefix + "." + m.atHome)[1:]
		}
		return inHost
	})
	// An address leads back only to a name that leads to it.
	answered := len(reply.Answer) > 0
	reply.Answer = slices.DeleteFunc(reply.Answer, func(record dns.RR) bool {
		pointer, reverse := record.(*dns.PTR)
		return reverse && !e.pointBack(pointer)
	})
	if answered && len(reply.Answer) == 0 {
		return e.own(dns.RcodeNameError)
	}
	return reply
}

// pointBack puts a pointer into the home's terms, and returns false if the asker has no name for its target.
func (e exchange) pointBack(pointer *dns.PTR) bool {
	inHost := pointer.Ptr
	pointer.Ptr = e.zone.atHome(e.asker, inHost)
	return strings.EqualFold(e.zone.lookup(e.asker, pointer.Ptr).forward, inHost)
}

// askHost asks the host's DNS servers in turn, and returns the first reply, or nil.
func (r *resolver) askHost(ctx context.Context, network string, question *dns.Msg) *dns.Msg {
	client := &dns.Client{Net: network, Timeout: 2 * time.Second}
	for _, upstream := range r.upstreams {
		if reply, _, err := client.ExchangeContext(ctx, question, upstream); err == nil {
			return reply
		}
	}
	return nil
}

func renameRecords(reply *dns.Msg, rename func(string) string) {
	for _, record := range slices.Concat(reply.Answer, reply.Extra) {
		record.Header().Name = rename(record.Header().Name)
		if service, ok := record.(*dns.SRV); ok {
			service.Target = rename(service.Target)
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
