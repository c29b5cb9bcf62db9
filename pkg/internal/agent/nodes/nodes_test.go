package nodes

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/internal/must"
	"github.com/exclave-dev/exclave/pkg/internal/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

func hostNode(t *testing.T, name, ready, spec, resources string) *corev1.Node {
	return must.Parse[corev1.Node](t, fmt.Sprintf(`{metadata: {name: %s}, spec: {%s}, status: {capacity: {%s}, allocatable: {%[3]s}, conditions: [{type: Ready, status: %q}]}}`,
		name, spec, resources, ready))
}

func TestAllocatableIsWhatTheHostCanGive(t *testing.T) {
	config := must.Parse[contract.Link](t, "{id: ours, host: {name: east}, nodes: {mode: Aggregate}, quota: {requests.nvidia.com/gpu: 6, memory: 1Ti}}")
	nodes := []*corev1.Node{
		hostNode(t, "plain", "True", "", "cpu: 4, pods: 10"),
		hostNode(t, "overcommitted", "True", "", "cpu: 1, pods: 10"),
		hostNode(t, "gpu", "True", "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]", "cpu: 8, pods: 10, nvidia.com/gpu: 8"),
		hostNode(t, "control", "True", "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]", "cpu: 100"),
		hostNode(t, "cordoned", "True", "unschedulable: true", "cpu: 100"),
		hostNode(t, "down", "Unknown", "", "cpu: 100"),
	}
	cpu := func(amount string) []cluster.Request {
		return []cluster.Request{{Name: "cpu", Quantity: resource.MustParse(amount)}}
	}
	used := usedByOthers("ours", []*cluster.Pod{
		{NodeName: "plain", Requests: cpu("500m")},
		{NodeName: "plain", Requests: cpu("1"), Link: "another"},
		{NodeName: "plain", Requests: cpu("1"), Link: "ours"},
		{NodeName: "plain", Finished: true},
		{NodeName: "overcommitted", Requests: cpu("3")},
	})
	node := &corev1.Node{}
	showHost(node, config, Groups(config, nodes)[0], used, metav1.Time{})
	if diff := cmp.Diff(*must.Parse[corev1.ResourceList](t, "{cpu: 10500m, memory: 0, pods: 27, nvidia.com/gpu: 6}"), node.Status.Allocatable); diff != "" {
		t.Error(diff)
	}
	again := node.DeepCopy()
	showHost(again, config, Groups(config, nodes)[0], used, metav1.Now())
	if diff := cmp.Diff(node, again); diff != "" {
		t.Errorf("status changes with nothing but the time:\n%s", diff)
	}
}

func TestMirrorRemovesOnlyWhatItAdded(t *testing.T) {
	config := must.Parse[contract.Link](t, "{id: ours, host: {name: east, state: Active}, nodes: {mode: PerNode}}")
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a.east"}}
	mirror(node, config, must.Parse[corev1.Node](t, `{metadata: {labels: {disk: ssd, exclave.dev/pool: forged}},
  spec: {taints: [{key: dedicated, effect: NoSchedule}, {key: node.kubernetes.io/not-ready, effect: NoSchedule}]}}`))
	if node.Labels["disk"] != "ssd" || node.Labels[contract.PoolLabel] != "" || len(node.Spec.Taints) != 2 {
		t.Errorf("it has %v and %v", node.Labels, node.Spec.Taints)
	}

	byHand := corev1.Taint{Key: "by-hand", Effect: corev1.TaintEffectNoSchedule}
	node.Labels["by-hand"], node.Spec.Taints, node.Spec.Unschedulable = "yes", append(node.Spec.Taints, byHand), true
	mirror(node, config, &corev1.Node{})
	if diff := cmp.Diff(append(config.NodeTaints(), byHand), node.Spec.Taints); diff != "" || node.Labels["disk"] != "" || node.Labels["by-hand"] == "" || !node.Spec.Unschedulable {
		t.Errorf("it has %v and %+v", node.Labels, node.Spec)
	}
}
