package render_test

import (
	"encoding/json"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/rendered"
)

// Flux may have no policies of its own, so this one alone decides.
func TestTheEventsPolicyCutsFluxOffFromNothing(t *testing.T) {
	f := rendered.Fleet(t, `clusters: hq: {}, fleet: spec: notifications: {cluster: "hq", namespace: "flux"}`)
	objects, _ := render.Cluster(render.Input{Fleet: f}, "hq")
	var policy networkingv1.NetworkPolicy
	must.Succeed(t, json.Unmarshal(objects[slices.IndexFunc(objects, func(o object.Object) bool { return o.Kind == "NetworkPolicy" })].JSON, &policy))

	const outside = ""
	admits := func(namespace string, port int32) bool {
		isCaller := func(peer networkingv1.NetworkPolicyPeer) bool {
			if peer.NamespaceSelector == nil {
				return namespace == policy.Namespace && peer.PodSelector.Size() == 0
			}
			selector, err := metav1.LabelSelectorAsSelector(peer.NamespaceSelector)
			must.Succeed(t, err)
			return namespace != outside && selector.Matches(labels.Set{corev1.LabelMetadataName: namespace})
		}
		isPort := func(p networkingv1.NetworkPolicyPort) bool { return p.Port.IntVal == port }
		return slices.ContainsFunc(policy.Spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
			return (rule.From == nil || slices.ContainsFunc(rule.From, isCaller)) && (rule.Ports == nil || slices.ContainsFunc(rule.Ports, isPort))
		})
	}
	for _, call := range []struct {
		from string
		port int32
		want bool
	}{
		{"exclave-system", 9090, true}, {"flux", 9090, true}, {"monitoring", 8080, true}, {"ingress", 9292, true}, {outside, 9292, true},
		{"tenant", 9090, false}, {outside, 9090, false}, {outside, 8080, false},
	} {
		if got := admits(call.from, call.port); got != call.want {
			t.Errorf("from %q to port %d: admitted is %t", call.from, call.port, got)
		}
	}
}
