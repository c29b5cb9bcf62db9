package mirror

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/exclave-dev/exclave/pkg/render/builtin"
)

// narrow splits rules into what the limits permit and what they leave out. RBAC
// cannot subtract, so a wildcard that covers something limited is spelt out
// over the groups and resources that are known.
func (ls limits) narrow(rules []rbacv1.PolicyRule, groups sets.Set[string]) (kept []rbacv1.PolicyRule, left grants) {
	n := narrowing{limits: ls, groups: groups, kept: grants{}, left: grants{}}
	for _, rule := range rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				n.split(group, resource, rule.ResourceNames, rule.Verbs)
			}
		}
	}
	return n.kept.rules(), n.left
}

type narrowing struct {
	limits
	groups     sets.Set[string]
	kept, left grants
}

func (n narrowing) split(group, resource string, names, verbs []string) {
	permitted, limited := n.permitted(group, resource)
	if !limited {
		n.kept.add(group, resource, names, verbs...)
		return
	}
	var rest []string
	for _, verb := range verbs {
		switch {
		case verb == "*":
			n.kept.add(group, resource, names, permitted...)
			rest = append(rest, verb)
		case slices.Contains(permitted, verb):
			n.kept.add(group, resource, names, verb)
		default:
			rest = append(rest, verb)
		}
	}
	if len(rest) == 0 {
		return
	}

	known := builtin.Resources()
	switch {
	case group == "*":
		n.left.add(unknown, resource, nil, deniedVerbs(permitted, rest)...)
		for group := range n.groups {
			if known[group] == nil || isPattern(resource) || slices.Contains(known[group], resource) {
				n.split(group, resource, names, rest)
			}
		}
	case isPattern(resource) && known[group] != nil && !n.coversGroup(group):
		n.left.add(group, unknown, nil, deniedVerbs(permitted, rest)...)
		for _, name := range known[group] {
			if coversResource(resource, name) {
				n.split(group, name, names, rest)
			}
		}
	default:
		n.left.add(group, resource, nil, deniedVerbs(permitted, rest)...)
	}
}

// coversGroup reports whether one limit holds for every resource of a group.
func (ls limits) coversGroup(group string) bool {
	first := slices.IndexFunc(ls, func(l limit) bool { return l.group == group })
	return first >= 0 && ls[first].resource == "*"
}

// deniedVerbs names the verbs that are left out, with "*" spelt out.
func deniedVerbs(permitted, verbs []string) []string {
	if !slices.Contains(verbs, "*") {
		return verbs
	}
	all := slices.DeleteFunc(strings.Fields(ordinary), func(verb string) bool { return slices.Contains(permitted, verb) })
	return append(all, specialVerbs)
}

// readableURLs returns what rules allow of reading paths that name no resource, such as /metrics.
func readableURLs(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	var urls []string
	for _, rule := range rules {
		if slices.Contains(rule.Verbs, "get") || slices.Contains(rule.Verbs, "*") {
			urls = append(urls, rule.NonResourceURLs...)
		}
	}
	if len(urls) == 0 {
		return nil
	}
	slices.Sort(urls)
	return []rbacv1.PolicyRule{{Verbs: []string{"get"}, NonResourceURLs: slices.Compact(urls)}}
}

// makesPods reports whether rules allow creating a pod, or something built in that creates pods.
func makesPods(rules []rbacv1.PolicyRule) bool {
	has := func(list []string, wanted string) bool {
		return slices.ContainsFunc(strings.Fields(wanted+" *"), func(word string) bool { return slices.Contains(list, word) })
	}
	return slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
		return has(rule.Verbs, "create") && has(rule.Resources, "pods replicationcontrollers deployments replicasets statefulsets daemonsets jobs cronjobs")
	})
}
