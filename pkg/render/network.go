package render

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// notifications lets a reconciler's events through Flux's default NetworkPolicy.
func (r *renderer) notifications() {
	n := r.Fleet.Notifications
	if n == nil || !r.is(n.Cluster) {
		return
	}
	const eventPort = 9090
	r.add(&networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.Namespace, Name: "allow-exclave-events"},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{"app": "notification-controller"}},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{{
				From: []networkingv1.NetworkPolicyPeer{{
					NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: contract.Namespace}},
				}},
				Ports: []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(eventPort))}},
			}},
		},
	})
}

// isolation keeps the homes that share a host out of each other's namespaces.
func (r *renderer) isolation(links []*link) {
	hosted := slices.DeleteFunc(slices.Clone(links), func(l *link) bool { return !r.is(l.Host.Name) })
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
