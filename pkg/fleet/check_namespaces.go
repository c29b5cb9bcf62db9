package fleet

import (
	"strconv"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/text"
	"github.com/exclave-dev/exclave/pkg/text/glob"
)

// offload is one entry of a policy's namespaces.
type offload struct {
	policy *Policy
	index  int
}

func (o offload) pattern() string { return o.policy.Namespaces[o.index] }

func (c *checker) offloadAt(o offload) text.Position {
	return c.source(kindPolicy, o.policy.Name).at("namespaces", strconv.Itoa(o.index))
}

// claimNamespaces records the namespaces of a policy, and those that it shares with others.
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
			c.sharings = append(c.sharings, sharing{o, other, example})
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
	case pattern == contract.Namespace:
		c.fail(s, at, "the namespace exclave-system holds the links' credentials, and cannot be offloaded; remove it")
	case pattern == contract.GatewayNamespace:
		c.fail(s, at, "the namespace %s holds Exclave's gateways, and cannot be offloaded; remove it", pattern)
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
					// Such a pair is one namespace at home too.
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
