package agent_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	. "github.com/exclave-dev/exclave/test/podtest"
)

// waking runs a pod on the link that takes west's one node for an autoscaler's. Its first act needs the relay's DNS.
func (w *world) waking(t *testing.T) {
	Await(t, w.west, "exclave-system", "relay-east-to-west", func(relay *appsv1.StatefulSet) error {
		return Want(*relay.Spec.Replicas == 0 && relay.Status.Replicas == 0, "it has %d pods", relay.Status.Replicas)
	})
	Create(t, w.east, job("direct", "waking", "containers: ["+container("main", "timeout 1 nslookup -type=a kubernetes.default.svc.cluster.local", "")+"]"))
	Await(t, w.east, "direct", "waking", succeeded)
}
