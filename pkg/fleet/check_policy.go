package fleet

import (
	"slices"
	"strconv"
	"strings"

	"github.com/exclave-dev/exclave/pkg/internal/glob"
)

// offload is one entry of a policy's namespaces.
type offload struct {
	policy *Policy
	index  int
}

func (o offload) pattern() string { return o.policy.Namespaces[o.index] }

func (c *checker) offloadAt(o offload) Position {
	return c.source(kindPolicy, o.policy.Name).at("namespaces", strconv.Itoa(o.index))
}

func (c *checker) checkPolicy(p *Policy) {
	s := c.source(kindPolicy, p.Name)
	if p.PodSelector != nil {
		c.checkExpressions(s, p.PodSelector.MatchExpressions, "podSelector")
	}
	c.checkReflect(s, p)
	c.claimNamespaces(s, p)
	sure := c.checkSelector(s, "hosts", p.Hosts)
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

// claimNamespaces gives each namespace of a home to one policy.
func (c *checker) claimNamespaces(s *source, p *Policy) {
	if c.offloads[p.Home] == nil {
		c.offloads[p.Home] = &glob.Index[offload]{}
	}
	var claimed []offload
	for i, pattern := range p.Namespaces {
		o := offload{p, i}
		if !c.checkNamespace(s, o) {
			continue
		}
		claimed = append(claimed, o)
		for other, example := range c.offloads[p.Home].Overlapping(pattern) {
			c.fail(s, c.offloadAt(o), "the namespace %q of %q is also covered by OffloadPolicy %q (%q at %s), and may have only one policy; narrow the namespaces of either",
				example, p.Home, other.policy.Name, other.pattern(), c.offloadAt(other))
			break
		}
	}
	for _, o := range claimed {
		c.offloads[p.Home].Add(o.pattern(), o)
	}
}

func (c *checker) checkNamespace(s *source, o offload) bool {
	pattern, at := o.pattern(), c.offloadAt(o)
	mapped := o.policy.HostNamespace(pattern)
	switch {
	case pattern == "exclave-system":
		c.fail(s, at, "the namespace exclave-system holds the links' credentials, and cannot be offloaded; remove it")
	case glob.Is(pattern) && glob.Common(pattern, "*") == "":
		c.fail(s, at, "the glob %q can match no namespace (a glob never matches kube-* or exclave-system); correct it, or list the names", pattern)
	case !s.sure("namespaceMapping"):
		return true
	case !glob.Is(pattern) && len(mapped) > 63:
		c.fail(s, at, "in a host this namespace would be %q, which is longer than 63 characters; shorten it or the home's name", mapped)
	case glob.Reserved(mapped) && o.policy.NamespaceMapping == SameName:
		c.fail(s, at, "in a host this namespace would be that cluster's own %q; set namespaceMapping to Prefixed", mapped)
	case glob.Reserved(mapped) || o.policy.Home == "exclave" && o.policy.NamespaceMapping == Prefixed && glob.Match(pattern, "system"):
		c.fail(s, at, "in a host this namespace would be %q, where kube-* and exclave-system are the cluster's own; rename the home, or set namespaceMapping to SameName", mapped)
	default:
		return true
	}
	return false
}

// checkHostNamespaces keeps two namespaces from becoming one in a host, where each
// could read the other's Secrets.
func (c *checker) checkHostNamespaces() {
	byHost := map[string][]*Policy{}
	for _, link := range c.fleet.Links {
		for _, name := range link.Policies {
			if c.source(kindPolicy, name).sure("namespaceMapping") {
				byHost[link.Host] = append(byHost[link.Host], c.fleet.Policy(name))
			}
		}
	}
	reported := map[[2]offload]bool{}
	for _, host := range c.clusterNames {
		if len(byHost[host]) < 2 {
			continue
		}
		var taken glob.Index[offload]
		for _, p := range byHost[host] {
			for i, pattern := range p.Namespaces {
				o := offload{p, i}
				for other, example := range taken.Overlapping(p.HostNamespace(pattern)) {
					// Such a pair overlaps at home, and is reported there.
					if other.policy.Home == p.Home && other.policy.NamespaceMapping == p.NamespaceMapping {
						continue
					}
					if !reported[[2]offload{o, other}] {
						reported[[2]offload{o, other}] = true
						c.reportClash(host, example, o, other)
					}
					break
				}
				taken.Add(p.HostNamespace(pattern), o)
			}
		}
	}
}

func (c *checker) reportClash(host, namespace string, o, other offload) {
	advice := "set namespaceMapping to Prefixed, or give them different hosts"
	if o.policy.NamespaceMapping == Prefixed && other.policy.NamespaceMapping == Prefixed {
		advice = "rename a namespace, or give them different hosts"
	}
	c.fail(c.source(kindPolicy, o.policy.Name), c.offloadAt(o), "%q of %q and %q of %q (OffloadPolicy %q, %s) would share the namespace %q in the host %q; %s",
		o.pattern(), o.policy.Home, other.pattern(), other.policy.Home, other.policy.Name, c.offloadAt(other), namespace, host, advice)
}

// checkReflect refuses kinds whose copies would fight the agent's own, or lift a host's limits.
func (c *checker) checkReflect(s *source, p *Policy) {
	own := []string{"pods", "podtemplates", "secrets", "serviceaccounts", "resourcequotas", "limitranges", "namespaces", "nodes"}
	for i, kind := range p.Reflect {
		if kind.APIVersion == "v1" && slices.Contains(own, kind.Resource) || strings.HasPrefix(kind.APIVersion, "rbac.authorization.k8s.io/") {
			c.fail(s, s.at("reflect", strconv.Itoa(i)), "%s cannot be reflected, because Exclave manages them in a host itself; remove this entry", kind.Resource)
		}
	}
}
