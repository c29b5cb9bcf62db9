package nodes

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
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
	used := *must.Parse[usage.ByNode](t, "{plain: {cpu: 1500m, pods: 2}, overcommitted: {cpu: 3, pods: 1}}")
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

func TestAVirtualNodeShowsTheLabelsThatItsNodesShare(t *testing.T) {
	config := must.Parse[contract.Link](t, "{id: ours, host: {name: east, labels: {region: east}}, nodes: {mode: Aggregate}}")
	labelled := func(spec, labels string) *corev1.Node {
		node := hostNode(t, "any", "True", spec, "")
		node.Labels = *must.Parse[map[string]string](t, "{region: theirs, team: theirs, topology.gke.io/zone: a, karpenter.sh/nodepool: p, node-role.kubernetes.io/control-plane: '', "+labels+"}")
		return node
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "exclave-east", Labels: config.NodeLabels("exclave-east", "")}}
	node.Labels["team"] = "by-hand"
	own := maps.Clone(node.Labels)
	for _, step := range []struct {
		name    string
		members []*corev1.Node
		want    string
	}{
		{"alike", []*corev1.Node{labelled("", "gpu: a100, zone: a"), labelled("", "gpu: a100, zone: a"), labelled("unschedulable: true", "")}, "{gpu: a100, zone: a}"},
		{"one differs", []*corev1.Node{labelled("", "gpu: h100, zone: a"), labelled("", "gpu: h100, zone: b")}, "{gpu: h100}"},
		{"none is left", nil, "{gpu: h100}"},
		{"one lacks it", []*corev1.Node{labelled("", "gpu: h100"), labelled("", "")}, "{}"},
	} {
		showSharedLabels(node, config, Group{Members: step.members})
		want := *must.Parse[map[string]string](t, step.want)
		maps.Copy(want, own)
		if diff := cmp.Diff(want, node.Labels) + cmp.Diff(own, OwnLabels(config, node)); diff != "" {
			t.Errorf("%s:\n%s", step.name, diff)
		}
	}
}

func TestNoCloudTakesAPerNodeNodeForItsOwn(t *testing.T) {
	config := must.Parse[contract.Link](t, "{id: ours, host: {name: east, state: Active}, nodes: {mode: PerNode}}")
	node := must.Parse[corev1.Node](t, `{metadata: {name: a.east, labels: {karpenter.sh/nodepool: p}, annotations: {exclave.dev/mirrored: '{"labels":["karpenter.sh/nodepool"]}'}}}`)
	mirror(node, config, must.Parse[corev1.Node](t, `{spec: {providerID: "aws:///a/i-1"}, metadata: {labels:
  {karpenter.sh/nodepool: p, karpenter.sh/capacity-type: spot, eks.amazonaws.com/nodegroup: g, kubernetes.azure.com/cluster: c, kubernetes.azure.com/managed: "true"}}}`))
	want := config.NodeLabels("a.east", "")
	want["karpenter.sh/capacity-type"], want["kubernetes.azure.com/managed"] = "spot", "false"
	if diff := cmp.Diff(want, node.Labels); diff != "" || node.Spec.ProviderID != "exclave://a.east" {
		t.Errorf("its providerID is %q\n%s", node.Spec.ProviderID, diff)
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
	if diff := cmp.Diff(append(config.NodeTaints(node.Name), byHand), node.Spec.Taints); diff != "" || node.Labels["disk"] != "" || node.Labels["by-hand"] == "" || !node.Spec.Unschedulable {
		t.Errorf("it has %v and %+v", node.Labels, node.Spec)
	}
}

func TestOnlyARecordedCordonIsLifted(t *testing.T) {
	config := must.Parse[contract.Link](t, "{id: ours, host: {name: east, state: Active}, nodes: {mode: PerNode}}")
	for record, stays := range map[string]bool{`{"cordoned":true}`: false, `{"version":1}`: true} {
		node := must.Parse[corev1.Node](t, "{metadata: {name: a.east, annotations: {exclave.dev/mirrored: '"+record+"'}}, spec: {unschedulable: true}}")
		mirror(node, config, &corev1.Node{})
		if node.Spec.Unschedulable != stays {
			t.Errorf("under %s, unschedulable is %t", record, !stays)
		}
	}
}

func TestPerNodeMirrorsNoVirtualNodeUnasked(t *testing.T) {
	hostNodes := *must.Parse[[]*corev1.Node](t, `[
  {metadata: {name: real, labels: {disk: ssd}}}, {metadata: {name: virtual, labels: {disk: ssd, exclave.dev/host: far}}}]`)
	for selector, want := range map[string]string{
		"":                                     "real.east ",
		"matchLabels: {disk: ssd}":             "real.east ",
		"names: [virtual]":                     "virtual.east ",
		"matchLabels: {exclave.dev/host: far}": "virtual.east ",
		"matchExpressions: [{key: exclave.dev/host, operator: NotIn, values: [home]}]": "real.east virtual.east ",
	} {
		var got strings.Builder
		for _, group := range Groups(must.Parse[contract.Link](t, "{host: {name: east}, nodes: {mode: PerNode, selector: {"+selector+"}}}"), hostNodes) {
			got.WriteString(group.Name + " ")
		}
		if got.String() != want {
			t.Errorf("{%s} gives %q", selector, got.String())
		}
	}
}
