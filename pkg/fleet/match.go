package fleet

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/object/labelselector"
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
	return labelselector.Matches(&metav1.LabelSelector{MatchLabels: s.MatchLabels, MatchExpressions: s.MatchExpressions}, labels)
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
