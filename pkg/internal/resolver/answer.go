package resolver

import (
	"context"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// answer asks the host's DNS servers in turn, under the host's names, and gives the first reply in the home's.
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
