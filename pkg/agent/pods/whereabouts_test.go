package pods

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

func TestWhereaboutsRideOnStatusWrites(t *testing.T) {
	config := &contract.Link{Host: contract.Host{Cluster: contract.Cluster{Name: "east"}}}
	home, host := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "exclave-east"}}, &corev1.Pod{}
	home.Annotations = map[string]string{contract.HostNodeAnnotation: "copied from another pod"}
	for _, step := range []struct {
		what   string
		change func()
		writes bool
		node   string
	}{
		{"it is made", func() {}, true, ""},
		{"the host schedules it", func() { host.Spec.NodeName = "gpu-1" }, false, ""},
		{"its kubelet reports", func() { host.Status.StartTime = new(now()) }, true, "gpu-1"},
		{"nothing happens", func() {}, false, "gpu-1"},
		{"an earlier release has run it", func() { home.Annotations = nil }, true, "gpu-1"},
		{"it is restored on another node", func() { host.Spec.NodeName = "gpu-2" }, true, "gpu-2"},
	} {
		step.change()
		next, writes := withHostStatus(config, home, host, now())
		if writes {
			home = next
		}
		if writes != step.writes || home.Annotations[contract.HostAnnotation] != "east" || home.Annotations[contract.HostNodeAnnotation] != step.node {
			t.Errorf("%s: a write is %t, and the annotations are %v", step.what, writes, home.Annotations)
		}
	}
}
