package agent_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	. "github.com/exclave-dev/exclave/test/podtest"
)

// handover stops the leader of home's two agents, which serve west.
func (w *world) handover(t *testing.T) {
	const system, name = "exclave-system", "exclave-agent"
	Create(t, w.home, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: steady, name: running}, spec: {containers: [%s]}}", container("main", forEver, "")))
	before := Await(t, w.west, "home-steady", "running", Ready)
	holder := func(lease *coordinationv1.Lease) string { return *cmp.Or(lease.Spec.HolderIdentity, new("")) }
	leader := holder(Await(t, w.home, system, name, Exists[coordinationv1.Lease]))
	others := slices.DeleteFunc(Pods(t, w.home, system, "app.kubernetes.io/name="+name), func(pod corev1.Pod) bool { return pod.Name == leader })
	if len(others) != 1 {
		t.Fatalf("%d replicas stand by %s", len(others), leader)
	}

	// With the node cordoned, no third replica can start and take the Lease.
	w.home.Kubectl(t, "cordon", "home-1").OK(t)
	defer func() { w.home.Kubectl(t, "uncordon", "home-1").OK(t) }()
	w.home.Kubectl(t, "-n", system, "delete", "pod", leader, "--wait=false").OK(t)
	Await(t, w.home, system, name, func(lease *coordinationv1.Lease) error {
		return Want(holder(lease) == others[0].Name, "%q holds it", holder(lease))
	})
	Create(t, w.home, job("steady", "after", "containers: ["+container("main", "true", "")+"]"))
	Await(t, w.home, "steady", "after", succeeded)
	if after := Await(t, w.west, "home-steady", "running", Ready); after.UID != before.UID || after.Status.ContainerStatuses[0].RestartCount > 0 {
		t.Error("the handover disturbed a running pod")
	}
}
