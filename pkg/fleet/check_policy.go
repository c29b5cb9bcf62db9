package fleet

import (
	"slices"
	"strconv"
	"strings"

	"github.com/exclave-dev/exclave/pkg/contract"
)

func (c *checker) checkPolicy(p *Policy) {
	s := c.source(kindPolicy, p.Name)
	if p.PodSelector != nil {
		c.checkExpressions(s, p.PodSelector.MatchExpressions, "podSelector")
	}
	c.checkReflect(s, p)
	c.checkServices(s, p)
	c.checkHostServices(s, p)
	c.checkHostClaims(s, p)
	c.claimNamespaces(s, p)
	sure := c.checkSelector(s, p.Hosts, "hosts") && c.picksAll(p.Hosts)
	home := c.reference(s, "home", p.Home, s.at("home"))
	if home == nil || !s.sure("hosts") {
		return
	}
	links, peered := c.homeLinks[p.Home], len(c.peered[p.Home])
	if p.Hosts != nil {
		links, peered = c.pickLinks(p)
	}
	for _, link := range links {
		link.Policies = append(link.Policies, p.Name)
	}
	c.policyLinks[p] = links
	c.checkLiveRBAC(s, p)
	if !sure || c.unsureHomes[p.Home] || c.mayExist(kindPeering) {
		c.unsureHomes[p.Home] = true
		return
	}
	if c.checkPeered(s, p, home) && peered == 0 && len(c.peered[p.Home]) > 0 {
		c.warn(s, s.at("hosts"), "hosts matches none of the hosts of %q, so its pods cannot leave; %s", p.Home, c.whyNothing(p.Hosts))
	}
}

// pickLinks returns the links that a policy's hosts select, and how many peered
// hosts they select, Retired ones included.
func (c *checker) pickLinks(p *Policy) (links []*Link, peered int) {
	all := c.homeLinks[p.Home]
	// Start from whichever is likely the shorter list.
	var hosts []string
	if len(c.peered[p.Home]) > 16 {
		for _, cluster := range c.pick(p.Hosts) {
			hosts = append(hosts, cluster.Name)
		}
	} else {
		for host := range c.peered[p.Home] {
			if p.Hosts.Matches(host, c.fleet.Cluster(host).Labels) {
				hosts = append(hosts, host)
			}
		}
		slices.Sort(hosts)
	}
	for _, host := range hosts {
		if c.peered[p.Home][host] != nil {
			peered++
		}
		if i, found := slices.BinarySearchFunc(all, host, func(link *Link, host string) int { return strings.Compare(link.Host, host) }); found {
			links = append(links, all[i])
		}
	}
	return links, peered
}

// checkLiveRBAC refuses live rights where nothing reaches both ends of a link. A Pull
// host reads its home only with the credentials of an agent that runs in it.
func (c *checker) checkLiveRBAC(s *source, p *Policy) {
	if !p.RBAC.Mirror || p.RBAC.From != RBACFromLive {
		return
	}
	var blind []string
	for _, link := range c.policyLinks[p] {
		if _, peering := c.peeringOf(link); c.fleet.Cluster(link.Host).Delivery == Pull && link.AgentCluster != link.Host && peering.sure("agent.runIn") {
			blind = append(blind, link.Host)
		}
	}
	if blind != nil {
		c.fail(s, s.at("rbac", "from"), "rbac.from is Live, and %s (delivery: Pull) cannot read the home; set the Peering's agent.runIn to Host, or rbac.from to Git", some(blind))
	}
}

// checkPeered reports whether the hosts that a policy counts on are lent to its home.
func (c *checker) checkPeered(s *source, p *Policy, home *Cluster) bool {
	if c.peered[p.Home] == nil {
		const message = "no Peering has the home %q, so its pods have no host; add a Peering, or correct the home"
		if p.Placement == HostsOnly || !home.RunsPods {
			c.fail(s, s.at("home"), message, p.Home)
			c.unsureHomes[p.Home] = true
		} else {
			c.warn(s, s.at("home"), message, p.Home)
		}
		return false
	}
	peered := true
	for i := 0; p.Hosts != nil && i < len(p.Hosts.Names); i++ {
		if name := p.Hosts.Names[i]; c.peered[p.Home][name] == nil && c.fleet.Cluster(name).State != Retired {
			c.fail(s, s.at("hosts", "names", strconv.Itoa(i)), "hosts.names %q is not a host of %q; add it to the hosts of a Peering with that home, or remove it here", name, p.Home)
			peered = false
		}
	}
	return peered
}

// checkReflect refuses kinds whose copies would fight the agent's own, or lift a host's limits.
func (c *checker) checkReflect(s *source, p *Policy) {
	own := []string{"pods", "podtemplates", "secrets", "serviceaccounts", "services", "endpoints", "resourcequotas", "limitranges", "namespaces", "nodes", "persistentvolumeclaims"}
	for i, kind := range p.Reflect {
		if kind.APIVersion == "v1" && slices.Contains(own, kind.Resource) || strings.HasPrefix(kind.APIVersion, "rbac.authorization.k8s.io/") ||
			strings.HasPrefix(kind.APIVersion, "discovery.k8s.io/") || strings.HasPrefix(kind.APIVersion, "policy/") {
			c.fail(s, s.at("reflect", strconv.Itoa(i)), "%s cannot be reflected, because Exclave manages them in a host itself; remove this entry", kind.Resource)
		}
	}
}

// checkServices refuses the Services that must not be carried as ordinary ones.
func (c *checker) checkServices(s *source, p *Policy) {
	for i, service := range p.Services {
		switch at := s.at("services", strconv.Itoa(i)); {
		case service == Service{Namespace: "default", Name: "kubernetes"}:
			c.fail(s, at, "the Service default/kubernetes is the home API server, which pods reach by apiAccess: Home; remove this entry")
		case service.Namespace == contract.Namespace:
			c.fail(s, at, "the Services in exclave-system are Exclave's own; remove this entry")
		case slices.Contains(p.Services[:i], service):
			c.fail(s, at, "the Service %s/%s is listed twice; remove one", service.Namespace, service.Name)
		}
	}
}

// checkHostServices refuses the entries that would never take effect.
func (c *checker) checkHostServices(s *source, p *Policy) {
	for i, service := range p.HostServices {
		switch at := s.at("hostServices", strconv.Itoa(i)); {
		case service == Service{Namespace: "default", Name: "kubernetes"}:
			c.fail(s, at, "the Service default/kubernetes is the host's API server, which pods reach by apiAccess: Host; remove this entry")
		case service.Namespace == contract.Namespace:
			c.fail(s, at, "the Services in exclave-system are Exclave's own; remove this entry")
		case slices.Contains(p.Services, service):
			c.fail(s, at, "the Service %s/%s is in services too, and a name leads to only one cluster; remove one", service.Namespace, service.Name)
		case slices.Contains(p.HostServices[:i], service):
			c.fail(s, at, "the Service %s/%s is listed twice; remove one", service.Namespace, service.Name)
		}
	}
}

func (c *checker) checkHostClaims(s *source, p *Policy) {
	for i, name := range p.HostClaims {
		if slices.Contains(p.HostClaims[:i], name) {
			c.fail(s, s.at("hostClaims", strconv.Itoa(i)), "the claim %s is listed twice; remove one", name)
		}
	}
}
