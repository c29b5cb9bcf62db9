package report

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Scope says which of a home's pods are one link's.
type Scope struct {
	ID, Host string
	// Nodes names the link's virtual nodes, and Namespaces its home namespaces. Both are sorted.
	Nodes, Namespaces []string
	// Policies names the OffloadPolicies whose pods may cross it.
	Policies []string
}

// ScopeOf returns the Scope of a link that has these virtual nodes.
func ScopeOf(config *contract.Link, nodes []*corev1.Node) Scope {
	s := Scope{ID: config.ID, Host: config.Host.Name}
	for _, node := range nodes {
		s.Nodes = append(s.Nodes, node.Name)
	}
	for _, offload := range config.Offloads {
		s.Namespaces = append(s.Namespaces, offload.Namespace)
		for _, policy := range offload.Carried() {
			if !policy.Leaving && !slices.Contains(s.Policies, policy.Policy) {
				s.Policies = append(s.Policies, policy.Policy)
			}
		}
	}
	slices.Sort(s.Nodes)
	slices.Sort(s.Namespaces)
	return s
}

// Has is true of a pod on one of the link's nodes or in its host, and of one with no host yet that it could take.
func (s Scope) Has(pod Pod) bool {
	switch {
	case pod.Node != "":
		_, has := slices.BinarySearch(s.Nodes, pod.Node)
		return has
	case !pod.steered:
		return false
	case pod.link != "":
		return pod.link == s.ID
	case pod.host != "":
		return pod.host == s.Host
	case pod.policyLabel != "":
		return slices.ContainsFunc(s.Policies, func(name string) bool { return contract.PolicyLabel(name) == pod.policyLabel })
	}
	_, has := slices.BinarySearch(s.Namespaces, pod.Namespace)
	return has
}
