package mirror

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// These stand, in what was left out, for all that cannot be listed.
const (
	unknown      = "(unknown)"
	specialVerbs = "(special)"
)

// grants holds rights in one canonical form, so that the order of a home's
// rules does not show in a host.
type grants map[grantKey]sets.Set[string]

type grantKey struct {
	group, resource string
	// name is one of a rule's resourceNames, if it is named.
	name  string
	named bool
}

func (g grants) add(group, resource string, names []string, verbs ...string) {
	if len(verbs) == 0 {
		return
	}
	keys := []grantKey{{group: group, resource: resource}}
	if len(names) > 0 {
		keys = nil
		for _, name := range names {
			keys = append(keys, grantKey{group, resource, name, true})
		}
	}
	for _, key := range keys {
		if g[key] == nil {
			g[key] = sets.New[string]()
		}
		g[key].Insert(verbs...)
	}
}

// rules returns one rule for the resources that share a group, a name and verbs.
func (g grants) rules() []rbacv1.PolicyRule {
	type shared struct {
		grantKey
		verbs string
	}
	var rules []rbacv1.PolicyRule
	index := map[shared]int{}
	for _, key := range slices.SortedFunc(maps.Keys(g), compareGrants) {
		verbs := sets.List(g[key])
		if g[key].Has("*") {
			verbs = []string{"*"}
		}
		alike := shared{grantKey{group: key.group, name: key.name, named: key.named}, strings.Join(verbs, "\x00")}
		if _, started := index[alike]; !started {
			index[alike] = len(rules)
			rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{key.group}, Verbs: verbs})
			if key.named {
				rules[index[alike]].ResourceNames = []string{key.name}
			}
		}
		rule := &rules[index[alike]]
		rule.Resources = append(rule.Resources, key.resource)
	}
	return rules
}

func compareGrants(a, b grantKey) int {
	order := cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.resource, b.resource), cmp.Compare(a.name, b.name))
	switch {
	case order != 0 || a.named == b.named:
		return order
	case a.named:
		return 1
	}
	return -1
}

// String lists the rights as "create, update on RESOURCE.GROUP, RESOURCE; get on RESOURCE".
func (g grants) String() string {
	var order []string
	resources := map[string][]string{}
	for _, key := range slices.SortedFunc(maps.Keys(g), compareGrants) {
		verbs := strings.Join(sets.List(g[key]), ", ")
		if resources[verbs] == nil {
			order = append(order, verbs)
		}
		resources[verbs] = append(resources[verbs], strings.TrimSuffix(key.resource+"."+key.group, "."))
	}
	for i, verbs := range order {
		order[i] = verbs + " on " + strings.Join(resources[verbs], ", ")
	}
	return strings.Join(order, "; ")
}
