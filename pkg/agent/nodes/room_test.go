package nodes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
)

const (
	gpuPool = `{id: ours, host: {name: east}, quota: {nvidia.com/gpu: 100}, nodes: {mode: Pool, pools: [{name: gpu,
  selector: {matchLabels: {gpu: h100, karpenter.sh/nodepool: gpu}}, elastic: {nodeCapacity: {cpu: 8, nvidia.com/gpu: 8}, maxNodes: 3}}]}}`
	gpuTaint = "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]"
)

func poolNode(t *testing.T, name, ready, spec, resources string) *corev1.Node {
	node := hostNode(t, name, ready, spec, resources)
	node.Labels = map[string]string{"gpu": "h100", "karpenter.sh/nodepool": "gpu"}
	return node
}

func TestAnElasticNodeOffersWhatTheHostCanAdd(t *testing.T) {
	config := must.Parse[contract.Link](t, gpuPool)
	const whole = "cpu: 8, pods: 110, nvidia.com/gpu: 8"
	up := poolNode(t, "up", "True", gpuTaint, whole)
	for name, c := range map[string]struct {
		nodes    []*corev1.Node
		stockOut bool
		gpus     int64
		standing bool
	}{
		"no node":               {gpus: 24},
		"one is booting":        {nodes: []*corev1.Node{poolNode(t, "a", "False", gpuTaint, whole)}, gpus: 24},
		"one has no driver yet": {nodes: []*corev1.Node{poolNode(t, "a", "True", gpuTaint, "cpu: 8")}, gpus: 24},
		"one is up":             {nodes: []*corev1.Node{up}, gpus: 24},
		"one is cordoned":       {nodes: []*corev1.Node{poolNode(t, "a", "True", "unschedulable: true", whole)}, gpus: 16},
		"a system node":         {nodes: []*corev1.Node{poolNode(t, "a", "True", "", "cpu: 8")}, gpus: 24, standing: true},
		"more than maxNodes":    {nodes: []*corev1.Node{up, up, up, up}, gpus: 32},
		"a stock-out":           {nodes: []*corev1.Node{up}, stockOut: true, gpus: 8},
	} {
		group, node := Groups(config, c.nodes)[0], &corev1.Node{}
		if c.stockOut {
			group.stockOutUntil = time.Now()
		}
		showHost(node, config, group, nil, metav1.Time{})
		if got := node.Status.Allocatable["nvidia.com/gpu"]; got.Value() != c.gpus || HasStandingNode(config, c.nodes) != c.standing {
			t.Errorf("%s: it offers %s GPUs, and a standing node is %t", name, &got, HasStandingNode(config, c.nodes))
		}
		if node.Labels["gpu"] != "h100" || node.Labels["karpenter.sh/nodepool"] != "" || OwnLabels(config, node)["gpu"] != "" {
			t.Errorf("%s: its labels are %v", name, node.Labels)
		}
	}
}

func TestAStockOutOutlastsItsLeaderAndThenEnds(t *testing.T) {
	config, now := must.Parse[contract.Link](t, gpuPool), time.Now().Truncate(time.Second)
	until := now.Add(time.Minute)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "exclave-east-gpu", Annotations: map[string]string{
		contract.RoomAnnotation: contract.Room{Version: contract.RoomVersion, StockOutUntil: until}.String(),
	}}}
	if during, after := stockOutUntil(config, node, time.Time{}, now), stockOutUntil(config, node, until, until); !during.Equal(until) || !after.IsZero() {
		t.Errorf("got %s, and then %s", during, after)
	}
}

func TestRoomShowsWhatEachNodeHasLeft(t *testing.T) {
	config := must.Parse[contract.Link](t, gpuPool)
	group := Groups(config, []*corev1.Node{poolNode(t, "secret-name", "True", gpuTaint, "cpu: 8, pods: 10, nvidia.com/gpu: 8")})[0]
	virtual := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: group.Name, Labels: map[string]string{"gpu": "h100"}}}
	asks := func(gpus int, waiting bool, boundAt int64) demand {
		pod := must.Parse[corev1.Pod](t, fmt.Sprintf("{spec: {nodeName: virtual, nodeSelector: {gpu: h100}, containers: [{resources: {requests: {nvidia.com/gpu: %d}}}]}}", gpus))
		pod.UID, pod.CreationTimestamp = types.UID(fmt.Sprint(boundAt)), metav1.Unix(boundAt, 0)
		return demand{amounts: amountsOf(config, pod), pod: pod, waiting: waiting}
	}
	pods := []demand{asks(2, false, 100), asks(6, true, 200), asks(1, true, 201), asks(9, true, 202)}
	room := roomOf(virtual, config, group, *must.Parse[usage.ByNode](t, "{secret-name: {cpu: 1, nvidia.com/gpu: 3, pods: 1}}"),
		demands{byVirtualNode: map[string][]demand{group.Name: pods}, byHostNode: usage.ByNode{"secret-name": pods[0].requests}})

	const kind = "labels: {karpenter.sh/nodepool: gpu}, " + gpuTaint
	want := must.Parse[contract.Room](t, `{version: 1, quota: {nvidia.com/gpu: 100}, used: {nvidia.com/gpu: 18}, held: [{resources: {nvidia.com/gpu: 18, pods: 4}}], kinds: [
  {`+kind+`, whole: {cpu: 8, pods: 10, nvidia.com/gpu: 8}, free: [{nodes: 1, resources: {cpu: 7, pods: 7, nvidia.com/gpu: 2}}]},
  {`+kind+`, whole: {cpu: 8, pods: 110, nvidia.com/gpu: 8}, free: [{nodes: 1, resources: {cpu: 8, pods: 109, nvidia.com/gpu: 2}}], addable: 1}]}`)
	if diff := cmp.Diff(*want, room, cmpopts.IgnoreFields(room, "Counted")); diff != "" || strings.Contains(room.String(), "secret-name") {
		t.Errorf("%s\n%s", room, diff)
	}
	for _, d := range pods {
		if !room.Counted.Has(d.pod) {
			t.Errorf("pod %s is not counted", d.pod.UID)
		}
	}
	if unseen := asks(1, true, 199); room.Counted.Has(unseen.pod) || len(room.Counted.Later) != 3 {
		t.Errorf("a pod that a slow cache has yet to show is counted in %+v", room.Counted)
	}
}

func TestRoomOfALargeHostIsSmallAndNeverOverstates(t *testing.T) {
	config := must.Parse[contract.Link](t, "{id: ours, host: {name: east}, nodes: {mode: Aggregate}}")
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		list := func(cpu, memory, gpus, pods int64) corev1.ResourceList {
			return corev1.ResourceList{
				"cpu": *resource.NewMilliQuantity(cpu, resource.DecimalSI), "memory": *resource.NewQuantity(memory<<20, resource.BinarySI),
				"nvidia.com/gpu": *resource.NewQuantity(gpus, resource.DecimalSI), "pods": *resource.NewQuantity(pods, resource.DecimalSI),
			}
		}
		var hostNodes []*corev1.Node
		var free []corev1.ResourceList
		others := usage.ByNode{}
		for i := range 2000 {
			name, size := fmt.Sprint("node-", i), 1+random.Int64N(1+int64(seed)*20)
			node := &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, "zone": fmt.Sprint(i % 3)}},
				Status:     corev1.NodeStatus{Allocatable: list(size*8000, size*32000, 8, 110), Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
			}
			others[name] = list(random.Int64N(size*8000), random.Int64N(size*32000), random.Int64N(9), random.Int64N(100))
			hostNodes, free = append(hostNodes, node), append(free, without(node.Status.Allocatable, others[name]))
		}
		published := func() contract.Room {
			return roomOf(&corev1.Node{}, config, Groups(config, hostNodes)[0], others, demands{})
		}
		room := published()
		var all []contract.Shape
		for _, kind := range room.Kinds {
			all = append(all, kind.Free...)
		}
		slices.Reverse(hostNodes)
		if text := room.String(); len(text) > 12_000 || len(all) > mostShapes || text != published().String() {
			t.Errorf("seed %d: it has %d shapes in %d bytes, or depends on the order of a cache", seed, len(all), len(text))
		}
		count := func(requests corev1.ResourceList) (shown, there int) {
			for _, shape := range all {
				if fits(requests, shape.Resources) {
					shown += shape.Nodes
				}
			}
			for _, left := range free {
				if fits(requests, left) {
					there++
				}
			}
			return shown, there
		}
		for _, shape := range all {
			if shown, there := count(shape.Resources); shown > there {
				t.Errorf("seed %d: it shows %d nodes with %s, and there are %d", seed, shown, amountsText(shape.Resources), there)
			}
		}
		for gpus := range int64(9) {
			if shown, there := count(list(0, 0, gpus, 1)); shown != there {
				t.Errorf("seed %d: it shows %d nodes with %d GPUs, and there are %d", seed, shown, gpus, there)
			}
		}
	}
}
