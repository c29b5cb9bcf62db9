package explain

import (
	"fmt"
	"slices"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text"
)

// Namespace says where the pods of one namespace can run.
type Namespace struct {
	fleet  *fleet.Fleet
	name   string
	routes []route
}

// route is what one home does with the namespace.
type route struct {
	policy    *fleet.Policy
	namespace string
	// arrivedFrom is the home that sent the pods here, where a host offloads them in turn.
	arrivedFrom string
	allowed     []*fleet.Cluster
	ruledOut    []verdict
}

// verdict is why a cluster gets no pods, and the line that decides it.
type verdict struct {
	cluster *fleet.Cluster
	at      text.Position
	reason  string
	// detail is what this cluster has instead.
	detail string
}

// ForNamespace follows a namespace from every home that offloads it. Of a home
// that is not chosen itself, it shows only the hosts that are.
func ForNamespace(f *fleet.Fleet, name string, chosen func(*fleet.Cluster) bool) *Namespace {
	n := &Namespace{fleet: f, name: name}
	policies, seen := map[string][]*fleet.Policy{}, map[*fleet.Policy]bool{}
	var queue []route
	for i := range f.Policies {
		p := &f.Policies[i]
		policies[p.Home] = append(policies[p.Home], p)
		if p.Covers(name) {
			queue, seen[p] = append(queue, route{policy: p, namespace: name}), true
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		r := queue[0]
		r.judge(f)
		for _, host := range r.allowed {
			for _, next := range policies[host.Name] {
				if mapped := r.policy.HostNamespace(r.namespace); !seen[next] && next.Covers(mapped) {
					queue, seen[next] = append(queue, route{policy: next, namespace: mapped, arrivedFrom: r.policy.Home}), true
				}
			}
		}
		if !chosen(f.Cluster(r.policy.Home)) {
			r.allowed = slices.DeleteFunc(r.allowed, func(c *fleet.Cluster) bool { return !chosen(c) })
			r.ruledOut = slices.DeleteFunc(r.ruledOut, func(v verdict) bool { return !chosen(v.cluster) })
			if len(r.allowed)+len(r.ruledOut) == 0 {
				continue
			}
		}
		n.routes = append(n.routes, r)
	}
	return n
}

func (r *route) judge(f *fleet.Fleet) {
	home := f.Cluster(r.policy.Home)
	var peerings []*fleet.Peering
	for i := range f.Peerings {
		if f.Peerings[i].Home == home.Name {
			peerings = append(peerings, &f.Peerings[i])
		}
	}
	for i := range f.Clusters {
		c := &f.Clusters[i]
		if c == home {
			continue
		}
		if v := r.rule(home, c, peerings); v.reason != "" {
			v.cluster = c
			r.ruledOut = append(r.ruledOut, v)
		} else {
			r.allowed = append(r.allowed, c)
		}
	}
}

// rule gives the first reason why a cluster gets none of the pods, if there is one.
func (r *route) rule(home, c *fleet.Cluster, peerings []*fleet.Peering) verdict {
	peered := slices.ContainsFunc(peerings, func(p *fleet.Peering) bool { return p.Hosts.Matches(c.Name, c.Labels) })
	switch p := r.policy; {
	case home.State == fleet.Retired:
		return verdict{at: home.StatePosition, reason: "the home is Retired, and has no links"}
	case !peered && len(peerings) == 1:
		need, detail := unmet(&peerings[0].Hosts, c)
		return verdict{at: peerings[0].HostsPosition, reason: fmt.Sprintf("Peering %s takes only hosts %s", peerings[0].Name, need), detail: detail}
	case !peered && len(peerings) > 1:
		return verdict{at: peerings[0].HostsPosition, reason: fmt.Sprintf("not a host in any of the %d Peerings of %s", len(peerings), home.Name)}
	case !peered:
		return verdict{at: p.Position, reason: "no Peering has the home " + home.Name}
	case !p.Hosts.Matches(c.Name, c.Labels):
		need, detail := unmet(p.Hosts, c)
		return verdict{at: p.HostsPosition, reason: fmt.Sprintf("OffloadPolicy %s takes only hosts %s", p.Name, need), detail: detail}
	case len(p.HostNamespace(r.namespace)) > 63:
		return verdict{at: p.Position, reason: "the namespace's name in a host would be longer than 63 characters"}
	case c.State != fleet.Active:
		return verdict{at: c.StatePosition, reason: fmt.Sprintf("a host that is %s takes no new pods", c.State)}
	default:
		return verdict{}
	}
}
