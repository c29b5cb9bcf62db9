package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/exclave-dev/exclave/pkg/object/labelselector"
)

// ByPrecedence orders the policies that select one pod, which belongs to the first:
// the one whose podSelector has the most conditions, and then by name.
func ByPrecedence(a, b *Policy) int {
	conditions := func(p *Policy) int { return len(labelselector.Requirements(p.PodSelector)) }
	return cmp.Or(cmp.Compare(conditions(b), conditions(a)), strings.Compare(a.Name, b.Name))
}

// sharing is two policies of one home that cover the same namespace.
type sharing struct {
	later, earlier offload
	// namespace is an example, where both have globs.
	namespace string
}

// checkSharings runs once every policy has its links.
func (c *checker) checkSharings() {
	// One mistake in a policy would otherwise be told once for each of its neighbours.
	failed := map[offload]bool{}
	for _, pair := range c.sharings {
		first, second := pair.earlier.policy, pair.later.policy
		if ByPrecedence(first, second) > 0 {
			first, second = second, first
		}
		if labelselector.Overlap(first.PodSelector, second.PodSelector) && !slices.Contains(second.YieldsTo, first.Name) {
			second.YieldsTo = append(second.YieldsTo, first.Name)
			slices.Sort(second.YieldsTo)
		}
		if !failed[pair.later] {
			failed[pair.later] = !c.checkLeavesPods(pair, first, second) || !c.checkAgreement(pair)
		}
	}
}

// checkLeavesPods refuses a policy that would get none of the namespace's pods.
func (c *checker) checkLeavesPods(pair sharing, first, second *Policy) bool {
	p, other := pair.later.policy, pair.earlier.policy
	s := c.source(kindPolicy, p.Name)
	if !s.sure("podSelector") || !c.source(kindPolicy, other.Name).sure("podSelector") || !labelselector.Includes(first.PodSelector, second.PodSelector) {
		return true
	}
	c.fail(s, c.offloadAt(pair.later), "the namespace %q of %q is also covered by OffloadPolicy %q (%q at %s), and %q would take every pod that %q selects there; give them podSelectors that tell their pods apart, or narrow the namespaces of either",
		pair.namespace, p.Home, other.Name, pair.earlier.pattern(), c.offloadAt(pair.earlier), first.Name, second.Name)
	return false
}

// namespaceTerm is a field of a policy that holds for all of a namespace's pods in a host.
type namespaceTerm struct {
	field string
	value func(*Policy) string
}

// namespaceTerms cannot differ within a host's namespace: its accounts, its CA and
// its copies of Services are there for any pod in it.
func namespaceTerms() []namespaceTerm {
	return []namespaceTerm{
		{"apiAccess", func(p *Policy) string { return string(p.APIAccess) }},
		{"rbac.mirror", func(p *Policy) string { return strconv.FormatBool(p.RBAC.Mirror) }},
		{"rbac.from", func(p *Policy) string {
			if !p.RBAC.Mirror {
				return ""
			}
			return string(p.RBAC.From)
		}},
		{"services", func(p *Policy) string { return serviceSet(p.Services) }},
		{"hostServices", func(p *Policy) string { return serviceSet(p.HostServices) }},
	}
}

func serviceSet(services []Service) string {
	var names []string
	for _, service := range services {
		names = append(names, service.Namespace+"/"+service.Name)
	}
	slices.Sort(names)
	return "[" + strings.Join(slices.Compact(names), ", ") + "]"
}

// checkAgreement reports whether two policies agree on what is their namespace's.
func (c *checker) checkAgreement(pair sharing) bool {
	p, other := pair.later.policy, pair.earlier.policy
	s, theirs := c.source(kindPolicy, p.Name), c.source(kindPolicy, other.Name)
	differs := func(term namespaceTerm, why string) bool {
		path := strings.Split(term.field, ".")
		if term.value(p) == term.value(other) || !s.sure(path[0]) || !theirs.sure(path[0]) {
			return false
		}
		c.fail(s, s.at(path...), "%s is %s, and %s in OffloadPolicy %q (%s), which also covers the namespace %q; %s",
			term.field, term.value(p), term.value(other), other.Name, theirs.at(path...), pair.namespace, why)
		return true
	}
	if differs(namespaceTerm{"namespaceMapping", func(p *Policy) string { return string(p.NamespaceMapping) }}, "a namespace has one name in its hosts, so set the same in both") {
		return false
	}
	i := slices.IndexFunc(c.policyLinks[p], func(link *Link) bool { return slices.Contains(link.Policies, other.Name) })
	if i < 0 {
		return true
	}
	why := fmt.Sprintf("it holds for all that namespace's pods in the host %q, so set the same in both, or give them different hosts", c.policyLinks[p][i].Host)
	for _, term := range namespaceTerms() {
		if differs(term, why) {
			return false
		}
	}
	for i, kind := range p.Reflect {
		if j := slices.IndexFunc(other.Reflect, kind.clashes); j >= 0 {
			c.fail(s, s.at("reflect", strconv.Itoa(i)), "%s is reflected as %s %s, and as %s %s in OffloadPolicy %q (%s), which also covers the namespace %q; an object has one copy in a host, so set the same in both",
				kind.Resource, kind.APIVersion, kind.Kind, other.Reflect[j].APIVersion, other.Reflect[j].Kind, other.Name, theirs.at("reflect", strconv.Itoa(j)), pair.namespace)
			return false
		}
	}
	return true
}

// clashes is true of two different entries for the same objects.
func (k ReflectedKind) clashes(other ReflectedKind) bool {
	group := func(kind ReflectedKind) string { return kind.APIVersion[:strings.Index(kind.APIVersion, "/")+1] }
	return k != other && k.Resource == other.Resource && group(k) == group(other)
}
