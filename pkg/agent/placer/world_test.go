package placer

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

const gpu corev1.ResourceName = "nvidia.com/gpu"

// world is a model of a home, its links and their hosts. Only the placer in it is real.
type world struct {
	now       time.Time
	placement contract.Placement
	hosts     []*modelHost
	pods      []*modelPod
	// parallelism holds the size of each Job.
	parallelism map[string]int
	volumes     map[types.UID]volumes
}

// modelHost has one virtual node.
type modelHost struct {
	name string
	// sizes holds the GPUs of each node. An autoscaler can add more nodes of newSize, unless its cloud is sold out.
	sizes             []int
	addable, newSize  int
	soldOut, stockOut bool
	quota, preference int
	lends             []string
	node              *corev1.Node
}

type modelPod struct {
	*corev1.Pod
	gpus int
	seen time.Time
	// in is the host that has a pod for it, and on is its node there, or -1.
	in *modelHost
	on int
}

func newWorld(hosts ...*modelHost) *world {
	w := &world{
		now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), placement: contract.HostsOnly, hosts: hosts,
		parallelism: map[string]int{}, volumes: map[types.UID]volumes{},
	}
	for _, h := range hosts {
		config := w.config(h)
		name := contract.AggregateNodeName(h.name)
		h.node = &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: config.NodeLabels(name, "")},
			Spec:       corev1.NodeSpec{Taints: config.NodeTaints(name)},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
		w.publish(h)
	}
	return w
}

func (w *world) config(h *modelHost) *contract.Link {
	config := &contract.Link{
		ID: contract.LinkID("home", h.name), Home: contract.Home{RunsPods: true}, Nodes: contract.Nodes{Mode: contract.NodesAggregate},
		Offloads: []contract.Offload{{Namespace: "ml", Policy: "ml", Placement: w.placement, KeepTogether: []string{"job"}, Preference: h.preference, HostClaims: []string{"images"}}},
	}
	config.Host.Name = h.name
	return config
}

func gpus(n int) corev1.ResourceList {
	return corev1.ResourceList{gpu: *resource.NewQuantity(int64(n), resource.DecimalSI)}
}

func slots(n int) corev1.ResourceList {
	list := gpus(n)
	list[corev1.ResourcePods] = resource.MustParse("110")
	return list
}

// add makes a pod as admission leaves it.
func (w *world) add(name string, asked int, changes ...func(*corev1.Pod)) *modelPod {
	p := &modelPod{gpus: asked, seen: w.now, on: -1, Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "ml", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(w.now), Labels: map[string]string{contract.PlacedByLabel: "ml"},
		},
		Spec: corev1.PodSpec{
			Containers:      []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: gpus(asked)}}},
			Tolerations:     []corev1.Toleration{contract.VirtualToleration(contract.Unplaced)},
			SchedulingGates: []corev1.PodSchedulingGate{{Name: contract.PlacerGate}},
		},
	}}
	for _, change := range changes {
		change(p.Pod)
	}
	w.pods = append(w.pods, p)
	return p
}

func ownedBy(apiVersion, kind, name string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Labels["job"] = name
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
	}
}

func ofJob(name string) func(*corev1.Pod) { return ownedBy("batch/v1", "Job", name) }

func withPriority(priority int32) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Spec.Priority, p.Spec.PriorityClassName = &priority, "urgent" }
}

func (w *world) addJob(name string, pods, asked int) {
	w.parallelism[name] = pods
	for i := range pods {
		w.add(fmt.Sprint(name, "-", i), asked, ofJob(name))
	}
}

func (w *world) pod(name string) *modelPod {
	return w.pods[slices.IndexFunc(w.pods, func(p *modelPod) bool { return p.Name == name })]
}

// free returns the GPUs that some of a host's pods leave on each of its nodes.
func (w *world) free(h *modelHost, counts func(*modelPod) bool) []int {
	free := slices.Clone(h.sizes)
	for _, p := range w.pods {
		if p.in == h && p.on >= 0 && !cluster.Finished(p.Pod) && counts(p) {
			free[p.on] -= p.gpus
		}
	}
	return free
}

func anyPod(*modelPod) bool { return true }

// publish writes a host's Room, as its link does.
func (w *world) publish(h *modelHost) {
	bound := func(p *modelPod) bool { return p.Spec.NodeName == h.node.Name && !cluster.Finished(p.Pod) }
	room := contract.Room{Version: contract.RoomVersion, PriorityClasses: h.lends}
	free := w.free(h, bound)
	for i, size := range h.sizes {
		room.Kinds = append(room.Kinds, contract.NodeKind{Whole: slots(size), Free: []contract.Shape{{Nodes: 1, Resources: slots(free[i])}}})
	}
	if h.stockOut {
		room.StockOutUntil = w.now.Add(time.Hour)
	} else if h.addable > 0 {
		room.Kinds = append(room.Kinds, contract.NodeKind{Whole: slots(h.newSize), Addable: h.addable})
	}
	var counted []*corev1.Pod
	used := 0
	for _, p := range w.pods {
		if bound(p) {
			counted, used = append(counted, p.Pod), used+p.gpus
			room.Held = append(room.Held, contract.Held{Priority: (&pod{Pod: p.Pod}).priority(), Resources: gpus(p.gpus)})
		}
	}
	if room.Counted = contract.CountPods(counted); h.quota > 0 {
		room.Quota, room.Used = gpus(h.quota), gpus(used)
	}
	h.node.Annotations = map[string]string{contract.RoomAnnotation: room.String()}
}

// place runs one plan of a placer that has just started, and makes those of its moves that get through.
func (w *world) place(getsThrough func() bool) (moves int) {
	v := view{now: w.now, policies: map[string]bool{"ml": true}, sizes: map[sizeSource]size{}, volumes: w.volumes}
	for _, h := range w.hosts {
		v.nodes = append(v.nodes, h.node)
	}
	for _, p := range w.pods {
		v.pods = append(v.pods, newPod(w.config(w.hosts[0]), p.Pod, p.seen))
	}
	for _, source := range plan(v).unread {
		v.sizes[source] = size{pods: w.parallelism[source.name], expires: w.now.Add(sizeLifetime)}
	}
	next := plan(v)
	for _, m := range next.moves {
		if getsThrough() {
			w.pod(m.from.Name).Pod = m.next
		}
	}
	return len(next.moves)
}

func always() bool { return true }

// serve does what a link and its host do for a pod. Pick chooses among the nodes that fit.
func (w *world) serve(p *modelPod, pick func(n int) int) (changed bool) {
	a := contract.AssignmentOf(p.Pod)
	at := slices.IndexFunc(w.hosts, func(h *modelHost) bool { return h.node.Name == a.Node })
	if at < 0 || p.Spec.NodeName != "" || !contract.NodeReady(w.hosts[at].node) {
		return false
	}
	h, before := w.hosts[at], a.State
	switch a.State {
	case contract.Recalled:
		p.in, p.on, a = nil, -1, contract.Assignment{Pod: a.Pod, State: contract.Unsent, Tried: a.Tried}
		delete(p.Labels, contract.SentToLabel)
	case contract.Sent, contract.Stuck:
		if p.in, a.State = h, contract.Stuck; w.schedule(p, pick) {
			a.State = contract.ScheduledInHost
		}
	case contract.Unsent, contract.ScheduledInHost, contract.Offered:
	}
	p.Annotations[contract.AssignmentAnnotation] = a.String()
	return a.State != before
}

func (w *world) schedule(p *modelPod, pick func(n int) int) bool {
	var fitting []int
	h := p.in
	for i, free := range w.free(h, anyPod) {
		if free >= p.gpus {
			fitting = append(fitting, i)
		}
	}
	switch {
	case len(fitting) > 0:
		p.on = fitting[pick(len(fitting))]
	case h.addable == 0 || h.newSize < p.gpus:
	case h.soldOut:
		h.stockOut = true
		w.publish(h)
	default:
		p.on, h.sizes, h.addable = len(h.sizes), append(h.sizes, h.newSize), h.addable-1
		w.publish(h)
	}
	return p.on >= 0
}

func first(int) int { return 0 }

// bind does what the home's scheduler does for a pod that has a node in a host.
func (w *world) bind(p *modelPod) (changed bool) {
	if p.on < 0 || p.Spec.NodeName != "" || contract.Gated(p.Pod) || !(&pod{Pod: p.Pod}).tolerates(p.in.node.Spec.Taints[0]) {
		return false
	}
	p.Spec.NodeName = p.in.node.Name
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(w.now)}}
	return true
}

// settle gives everything its turn until nothing more happens, and reports whether it came to that.
func (w *world) settle() bool {
	for range 200 {
		w.now = w.now.Add(time.Second)
		for _, h := range w.hosts {
			w.publish(h)
		}
		changed := w.place(always) > 0
		for _, p := range w.pods {
			served, bound := w.serve(p, first), w.bind(p)
			changed = changed || served || bound
		}
		if !changed {
			return true
		}
	}
	return false
}
