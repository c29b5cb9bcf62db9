package render

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// isolation keeps the homes that share a host out of each other's namespaces.
func (r *renderer) isolation(links []*link) {
	hosted := r.linksToHere(links)
	if len(hosted) < 2 {
		return
	}
	for _, l := range hosted {
		from := append([]networkingv1.NetworkPolicyPeer{
			{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{contract.LinkLabel: l.ID}}},
			{NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: contract.LinkLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
			}}},
		}, outsiders(l.Host.PodCIDRs)...)
		fence := func(meta metav1.ObjectMeta, key, value string) {
			r.add(&networkingv1.NetworkPolicy{ObjectMeta: meta, Spec: networkingv1.NetworkPolicySpec{
				PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{key: value}},
				PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
				Ingress:     []networkingv1.NetworkPolicyIngressRule{{From: from}},
			}})
		}
		// A relay's ports lead to its home's Services.
		relay := contract.RelayName(l.ID)
		fence(l.meta(contract.Namespace, relay), contract.NameLabel, relay)
		for i := range l.Offloads {
			o := &l.Offloads[i]
			fence(l.offloadMeta(o, o.HostNamespace, "exclave-isolation"), contract.LinkLabel, l.ID)
		}
	}
}

// outsiders selects every address that is not one of a host's pods: load
// balancers, and the pods of Routed clusters. With no ranges to go by, it selects none.
func outsiders(podCIDRs []string) []networkingv1.NetworkPolicyPeer {
	var peers []networkingv1.NetworkPolicyPeer
	for _, everywhere := range []string{"0.0.0.0/0", "::/0"} {
		otherFamily := func(cidr string) bool { return strings.Contains(cidr, ":") != strings.Contains(everywhere, ":") }
		if except := slices.DeleteFunc(slices.Clone(podCIDRs), otherFamily); len(except) > 0 {
			peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: everywhere, Except: except}})
		}
	}
	return peers
}
