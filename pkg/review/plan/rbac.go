package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/exclave-dev/exclave/pkg/object"
)

// holder is someone who has rights, and where. An empty namespace is the whole cluster.
type holder struct {
	subject   Subject
	namespace string
}

// right is one verb on one resource or URL, or else all of a role that Git lacks.
type right struct {
	verb, group, resource, name string
	role                        string
}

// access is all that a cluster's RBAC objects in Git allow.
type access map[holder]map[right]bool

// rbacObject has the fields of all four kinds.
type rbacObject struct {
	kind, namespace, name string

	Metadata        struct{ Labels labels.Set }
	Rules           []rbacv1.PolicyRule
	AggregationRule *rbacv1.AggregationRule
	RoleRef         rbacv1.RoleRef
	Subjects        []rbacv1.Subject
}

type roleKey struct{ namespace, name string }

func isRBAC(kind string) bool {
	return kind == "Role" || kind == "ClusterRole" || kind == "RoleBinding" || kind == "ClusterRoleBinding"
}

func accessOf(objects []object.Object) access {
	roles := map[roleKey]*rbacObject{}
	var bindings []*rbacObject
	for _, o := range objects {
		if !isRBAC(o.Kind) || !o.Ref().Is(rbacv1.GroupName, o.Kind) {
			continue
		}
		r := &rbacObject{kind: o.Kind, name: o.Name}
		if json.Unmarshal(o.JSON, r) != nil {
			continue // the cluster refuses it too
		}
		if !strings.HasPrefix(o.Kind, "Cluster") {
			r.namespace = cmp.Or(o.Namespace, metav1.NamespaceDefault)
		}
		if strings.HasSuffix(o.Kind, "Binding") {
			bindings = append(bindings, r)
		} else {
			roles[roleKey{r.namespace, r.name}] = r
		}
	}

	a := access{}
	for _, binding := range bindings {
		key := roleKey{name: binding.RoleRef.Name}
		if binding.RoleRef.Kind == "Role" {
			key.namespace = binding.namespace
		}
		rights := []right{{role: binding.RoleRef.Kind + " " + key.name}}
		if role := roles[key]; role != nil {
			rights = rightsOf(role, roles, map[*rbacObject]bool{})
		}
		for _, s := range binding.Subjects {
			subject := Subject{Kind: s.Kind, Name: s.Name}
			if s.Kind == rbacv1.ServiceAccountKind {
				subject.Namespace = cmp.Or(s.Namespace, binding.namespace)
			}
			a.grant(holder{subject, binding.namespace}, rights)
		}
	}
	// A label adds a role's rules to a built-in one, and so to bindings that Git may not hold.
	for _, role := range roles {
		for _, builtin := range []string{"view", "edit", "admin"} {
			if role.kind == "ClusterRole" && role.Metadata.Labels[rbacv1.GroupName+"/aggregate-to-"+builtin] == "true" {
				a.grant(holder{subject: Subject{Kind: "ClusterRole", Name: builtin}}, rightsOf(role, roles, map[*rbacObject]bool{}))
			}
		}
	}
	return a
}

func (a access) grant(to holder, rights []right) {
	if a[to] == nil {
		a[to] = make(map[right]bool, len(rights))
	}
	for _, r := range rights {
		a[to][r] = true
	}
}

func rightsOf(role *rbacObject, roles map[roleKey]*rbacObject, seen map[*rbacObject]bool) (rights []right) {
	seen[role] = true
	if role.AggregationRule != nil {
		for _, written := range role.AggregationRule.ClusterRoleSelectors {
			selector, err := metav1.LabelSelectorAsSelector(&written)
			for _, other := range roles {
				if err == nil && other.kind == "ClusterRole" && !seen[other] && selector.Matches(other.Metadata.Labels) {
					rights = append(rights, rightsOf(other, roles, seen)...)
				}
			}
		}
		return rights
	}
	for _, rule := range role.Rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range rule.Verbs {
			for _, url := range rule.NonResourceURLs {
				rights = append(rights, right{verb: verb, group: urlGroup, resource: url})
			}
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					for _, name := range names {
						rights = append(rights, right{verb: verb, group: group, resource: resource, name: name})
					}
				}
			}
		}
	}
	return rights
}

// urlGroup is the group of a right to a URL, which no API group's wildcard covers.
const urlGroup = "/"

// allows reports whether a holder has a right, perhaps by a wildcard or cluster-wide.
func (a access) allows(h holder, r right) bool {
	groups := []string{r.group, "*"}
	if r.group == urlGroup {
		groups = groups[:1]
	}
	return slices.ContainsFunc([]map[right]bool{a[h], a[holder{subject: h.subject}]}, func(held map[right]bool) bool {
		if held[r] || r.role != "" || len(held) == 0 {
			return held[r]
		}
		for _, verb := range []string{r.verb, "*"} {
			for _, group := range groups {
				for _, resource := range []string{r.resource, "*"} {
					if held[right{verb: verb, group: group, resource: resource}] || held[right{verb: verb, group: group, resource: resource, name: r.name}] {
						return true
					}
				}
			}
		}
		return false
	})
}
