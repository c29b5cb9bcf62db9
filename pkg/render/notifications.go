package render

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// notification-controller's ports.
const fluxEventPort, fluxWebhookPort, fluxMetricsPort = 9090, 9292, 8080

// notifications lets a reconciler's events through Flux's default NetworkPolicy.
// Where Flux was installed with no policies, this one is the first to select the
// pod, and so closes all that it does not open. It must open what Flux needs too.
func (r *renderer) notifications() {
	n := r.Fleet.Notifications
	if n == nil || !r.Is(n.Cluster) {
		return
	}
	port := func(number int32) []networkingv1.NetworkPolicyPort {
		return []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(number))}}
	}
	exclave := &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: contract.Namespace}}
	r.Add(&networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.Namespace, Name: "allow-exclave-events"},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{"app": "notification-controller"}},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{
				{From: []networkingv1.NetworkPolicyPeer{{NamespaceSelector: exclave}}, Ports: port(fluxEventPort)},
				// Flux's other controllers.
				{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}}},
				{From: []networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{}}}, Ports: port(fluxMetricsPort)},
				// Receivers check their callers, which may come through a load balancer.
				{Ports: port(fluxWebhookPort)},
			},
		},
	})
}
