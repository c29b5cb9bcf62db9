package placer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// ledger is what the hosts have left during one plan: their Rooms, less the pods that those do not count.
type ledger struct {
	// hosts is sorted by name.
	hosts []*host
	nodes map[string]*node
	// undo reverts the changes so far, last first.
	undo []func()
}

// host is the virtual nodes of one link.
type host struct {
	name, link  string
	nodes       []*node
	quota, used amounts
	// unsure is true while room is held here for a pod that may not use it.
	unsure bool
}

type node struct {
	*corev1.Node
	host *host
	room contract.Room
	// takesTrials is true if its agent makes the host pod of an unbound pod, and there is a use in that.
	takesTrials bool
	kinds       []*kind
	// free is the sum of the kinds' free shapes, less the pods that fit none of them.
	free amounts
}

type kind struct {
	// looks is the virtual node with the kind's labels.
	looks   *corev1.Node
	taints  []corev1.Taint
	whole   amounts
	shapes  []shape
	addable int
}

type shape struct {
	nodes int
	free  amounts
}

// means is how a node finds room for a pod. Each includes those before it.
type means int

const (
	asItIs means = iota
	byGrowing
	byPreempting
)

func newLedger(nodes []*corev1.Node) *ledger {
	l := &ledger{nodes: map[string]*node{}}
	byLink := map[string]*host{}
	for _, object := range slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) }) {
		link := object.Labels[contract.LinkLabel]
		h := byLink[link]
		if h == nil {
			h = &host{name: object.Labels[contract.HostLabel], link: link}
			byLink[link], l.hosts = h, append(l.hosts, h)
		}
		n := newNode(object, h)
		l.nodes[n.Name], h.nodes, h.used = n, append(h.nodes, n), h.used.plus(1, amountsOf(n.room.Used))
		if len(n.room.Quota) > 0 {
			h.quota = amountsOf(n.room.Quota)
		}
	}
	slices.SortFunc(l.hosts, func(a, b *host) int { return cmp.Compare(a.name, b.name) })
	return l
}

func newNode(object *corev1.Node, h *host) *node {
	room, published := contract.RoomOf(object)
	if !published { // An earlier release's agent tells only the sum.
		sum := object.Status.Allocatable
		room.Kinds = []contract.NodeKind{{Whole: sum, Free: []contract.Shape{{Nodes: 1, Resources: sum}}}}
	}
	n := &node{Node: object, host: h, room: room, takesTrials: published && object.Labels[contract.ModeLabel] != string(contract.NodesPerNode)}
	for _, from := range room.Kinds {
		k := &kind{looks: &corev1.Node{}, taints: from.Taints, whole: amountsOf(from.Whole), addable: from.Addable}
		k.looks.Name, k.looks.Labels = object.Name, maps.Clone(object.Labels)
		maps.Copy(k.looks.Labels, from.Labels)
		for _, s := range from.Free {
			free := amountsOf(s.Resources)
			k.shapes, n.free = append(k.shapes, shape{s.Nodes, free}), n.free.plus(s.Nodes, free)
		}
		n.kinds = append(n.kinds, k)
	}
	return n
}

// set changes a value of the ledger's in a way that rollBack can revert.
func set[T any](l *ledger, at *T, value T) {
	old := *at
	*at, l.undo = value, append(l.undo, func() { *at = old })
}

func (l *ledger) mark() int { return len(l.undo) }

func (l *ledger) rollBack(mark int) {
	for _, revert := range slices.Backward(l.undo[mark:]) {
		revert()
	}
	l.undo = l.undo[:mark]
}

// take gives a pod room on a node by one means, and reports whether there was any within the quota.
func (l *ledger) take(n *node, p *pod, by means) bool {
	var found bool
	switch by {
	case asItIs:
		found = n.host.allows(p, nil) && l.takeFree(n, p)
	case byGrowing:
		found = n.host.allows(p, nil) && l.takeNew(n, p)
	case byPreempting:
		if found = n.canPreemptFor(p); found {
			set(l, &n.free, n.free.plus(-1, p.requests))
		}
	}
	if found {
		l.charge(n.host, p, 1)
	}
	return found
}

// hold counts a pod that is on a node, or on its way there, whether or not it has room.
func (l *ledger) hold(n *node, p *pod) {
	if !l.takeFree(n, p) && !l.takeNew(n, p) {
		set(l, &n.free, n.free.plus(-1, p.requests))
	}
	l.charge(n.host, p, 1)
}

func (l *ledger) charge(h *host, p *pod, times int) {
	if len(h.quota) == 0 {
		return
	}
	charges := make(amounts, len(h.quota))
	for name := range h.quota {
		charges[name] = p.charge(name)
	}
	set(l, &h.used, h.used.plus(times, charges))
}

// takeFree uses the fullest host node that fits, which leaves the emptier ones for larger pods.
func (l *ledger) takeFree(n *node, p *pod) bool {
	var best *kind
	var at int
	var fewest int64
	for _, k := range n.kinds {
		if !k.suits(p) {
			continue
		}
		for i, s := range k.shapes {
			if times := s.free.holds(p.requests); times > 0 && (best == nil || times < fewest) {
				best, at, fewest = k, i, times
			}
		}
	}
	if best == nil {
		return false
	}
	shapes := append(slices.Clone(best.shapes), shape{1, best.shapes[at].free.plus(-1, p.requests)})
	if shapes[at].nodes--; shapes[at].nodes <= 0 {
		shapes = slices.Delete(shapes, at, at+1)
	}
	set(l, &best.shapes, shapes)
	set(l, &n.free, n.free.plus(-1, p.requests))
	return true
}

func (l *ledger) takeNew(n *node, p *pod) bool {
	for _, k := range n.kinds {
		if k.addable > 0 && k.couldHold(p) {
			left := k.whole.plus(-1, p.requests)
			set(l, &k.addable, k.addable-1)
			set(l, &k.shapes, append(slices.Clone(k.shapes), shape{1, left}))
			set(l, &n.free, n.free.plus(1, left))
			return true
		}
	}
	return false
}

// suits judges what the virtual node does not show. A pod with no policy is bound, and too little is kept of it to tell.
func (k *kind) suits(p *pod) bool {
	if p.policy == "" {
		return true
	}
	for _, taint := range k.taints {
		// Admission in the host lets a pod that asks for a device tolerate a taint of its name.
		if p.requests[corev1.ResourceName(taint.Key)] == 0 && !p.tolerates(taint) {
			return false
		}
	}
	matches, _ := p.affinity.Match(k.looks)
	return matches
}

func (k *kind) couldHold(p *pod) bool { return k.whole.holds(p.requests) > 0 && k.suits(p) }

func (n *node) couldHold(p *pod) bool {
	return slices.ContainsFunc(n.kinds, func(k *kind) bool { return k.couldHold(p) })
}

// allows reports whether the quota has room for a pod, once pods with the requests in freed have gone.
func (h *host) allows(p *pod, freed amounts) bool {
	for name, limit := range h.quota {
		if charge := p.charge(name); charge > 0 && h.used[name]+charge-freed[requestOf(name)] > limit {
			return false
		}
	}
	return true
}

// requestOf returns the resource whose requests are the least that a pod takes of one of a quota's names.
func requestOf(name corev1.ResourceName) corev1.ResourceName {
	return usage.Requested(corev1.ResourceName(strings.TrimPrefix(string(name), "limits.")))
}

// canPreemptFor reports whether removing the link's own pods of lower priority would make room for a pod.
func (n *node) canPreemptFor(p *pod) bool {
	if policy := p.Spec.PreemptionPolicy; policy != nil && *policy == corev1.PreemptNever {
		return false
	}
	var lower amounts
	for _, held := range n.room.Held {
		if held.Priority < p.priority() {
			lower = lower.plus(1, amountsOf(held.Resources))
		}
	}
	if lower == nil || !n.couldHold(p) || n.free.plus(1, lower).holds(p.requests) == 0 || !n.host.allows(p, lower) {
		return false
	}
	// Home preempts when the sum is short. When only single nodes are, the host must, and so must know the class.
	return n.free.holds(p.requests) == 0 || !n.host.allows(p, nil) || slices.Contains(n.room.PriorityClasses, p.Spec.PriorityClassName)
}
