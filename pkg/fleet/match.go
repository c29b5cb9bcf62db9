package fleet

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/text/glob"
)

// Matches reports whether the selector picks a cluster or a node. A nil one picks all.
func (s *Selector) Matches(name string, labels map[string]string) bool {
	if s == nil {
		return true
	}
	if len(s.Names) > 0 && !slices.Contains(s.Names, name) {
		return false
	}
	for key, want := range s.MatchLabels {
		if value, has := labels[key]; !has || value != want {
			return false
		}
	}
	return !slices.ContainsFunc(s.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return !holds(r, labels) })
}

func holds(r metav1.LabelSelectorRequirement, labels map[string]string) bool {
	value, has := labels[r.Key]
	switch r.Operator {
	case metav1.LabelSelectorOpIn:
		return has && slices.Contains(r.Values, value)
	case metav1.LabelSelectorOpNotIn:
		return !has || !slices.Contains(r.Values, value)
	case metav1.LabelSelectorOpExists:
		return has
	case metav1.LabelSelectorOpDoesNotExist:
		return !has
	default:
		return false
	}
}

// Covers reports whether the policy is for a namespace of its home. A glob never
// matches kube-* or exclave-system.
func (p *Policy) Covers(namespace string) bool {
	return slices.ContainsFunc(p.Namespaces, func(pattern string) bool { return glob.Match(pattern, namespace) })
}

// HostNamespace returns what a namespace of the policy's home is called in a host.
// For a namespace that a glob matched, the result may be too long to be a name.
func (p *Policy) HostNamespace(namespace string) string {
	if p.NamespaceMapping == Prefixed {
		return p.Home + "-" + namespace
	}
	return namespace
}
