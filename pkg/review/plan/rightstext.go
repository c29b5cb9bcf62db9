package plan

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// sentence words the rights, naming at most so many resources for each set of verbs.
func (r Rights) sentence(most int) Sentence {
	const mostClauses = 8
	var clauses []string
	if r.Roles != nil {
		clauses = append(clauses, "all the rights of "+string(names(r.Roles, most)))
	}
	for _, rule := range r.Rules[:min(len(r.Rules), mostClauses)] {
		verbs := names(rule.Verbs, 12)
		if slices.Contains(rule.Verbs, "*") {
			verbs = "do anything to"
		}
		resources := names(rule.Resources, most)
		if rule.Resources[0] == "*.*" {
			resources = "every resource"
		}
		clauses = append(clauses, fmt.Sprintf("the right to %s %s", verbs, resources))
	}
	if more := len(r.Rules) - mostClauses; more > 0 {
		clauses = append(clauses, fmt.Sprintf("and %d more", more))
	}
	change, where := "loses", Sentence("in the whole cluster")
	if r.Gained {
		change = "gains"
	}
	if r.Namespace != "" {
		where = "in namespace " + name(r.Namespace)
	} else if r.Subject.Kind == "ClusterRole" {
		where = "wherever that binding holds"
	}
	return Sentence(fmt.Sprintf("%s %s, %s, %s", r.Subject.words(), change, where, strings.Join(clauses, "; ")))
}

func (s Subject) words() Sentence {
	switch s.Kind {
	case rbacv1.ServiceAccountKind:
		return "account " + name(s.Namespace+"/"+s.Name)
	case rbacv1.GroupKind:
		return "group " + name(s.Name)
	case "ClusterRole":
		return "anyone bound to " + name(s.Name) + " or above"
	default:
		return "user " + name(s.Name)
	}
}
