package nodes

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// showRoom publishes a virtual node's Room. Where the host schedules, nothing at home chooses by it.
func showRoom(node *corev1.Node, config *contract.Link, group Group, others usage.ByNode, own demands) {
	if config.Scheduling == contract.SchedulingHost {
		delete(node.Annotations, contract.RoomAnnotation)
		return
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, contract.RoomAnnotation, roomOf(node, config, group, others, own).String())
}

// roomOf depends on nothing but its arguments, so a Room is written only when a node or a pod has changed.
func roomOf(virtual *corev1.Node, config *contract.Link, group Group, others usage.ByNode, own demands) contract.Room {
	room := contract.Room{
		Version: contract.RoomVersion, Quota: config.Quota, Used: corev1.ResourceList{},
		PriorityClasses: config.Host.PriorityClasses, StockOutUntil: group.stockOutUntil,
	}
	open := slices.DeleteFunc(slices.Clone(group.Members), func(node *corev1.Node) bool { return !counts(config, node) })
	kinds := classify(virtual, open, mostKinds-1)
	for _, k := range kinds {
		for _, node := range k.nodes {
			k.free = append(k.free, without(node.Status.Allocatable, others[node.Name], own.byHostNode[node.Name]))
		}
	}
	if more := addable(config, group); more > 0 {
		kinds = append(kinds, kindToCome(virtual, config, group, more))
	}

	var counted []*corev1.Pod
	packer := packer{virtual: virtual, kinds: kinds, resume: map[*amounts]position{}}
	for _, d := range own.byVirtualNode[virtual.Name] {
		counted = append(counted, d.pod)
		usage.Add(room.Used, d.quota)
		if d.waiting {
			packer.take(d.amounts)
		}
	}
	room.Counted, room.Held = contract.CountPods(counted), held(own.byVirtualNode[virtual.Name])
	for _, k := range kinds {
		k.Free = shapes(k.free, k.Whole, mostShapes/len(kinds))
		room.Kinds = append(room.Kinds, k.NodeKind)
	}
	return room
}

// held counts the priorities beyond mostPriorities with the highest, which understates what preemption would free.
func held(pods []demand) (held []contract.Held) {
	sums := map[int32]corev1.ResourceList{}
	for _, pod := range pods {
		if sums[pod.priority] == nil {
			sums[pod.priority] = corev1.ResourceList{}
		}
		usage.Add(sums[pod.priority], pod.requests)
	}
	for _, priority := range slices.Sorted(maps.Keys(sums)) {
		if len(held) < mostPriorities {
			held = append(held, contract.Held{Resources: corev1.ResourceList{}})
		}
		last := &held[len(held)-1]
		last.Priority = priority
		usage.Add(last.Resources, sums[priority])
	}
	return held
}

// kindToCome is the nodes that the autoscaler can add. They have the taints of one that it has added.
func kindToCome(virtual *corev1.Node, config *contract.Link, group Group, more int) *kind {
	elastic := config.ElasticOf(group.Name)
	k := &kind{NodeKind: contract.NodeKind{Labels: config.SelectedLabels(group.Name), Whole: without(elastic.Node()), Addable: more}}
	maps.DeleteFunc(k.Labels, func(key, _ string) bool { _, shown := virtual.Labels[key]; return shown })
	if at := slices.IndexFunc(group.Members, func(node *corev1.Node) bool { return autoscaled(elastic, node) && takesPods(config, node) }); at >= 0 {
		k.Taints = hiddenTaints(virtual, group.Members[at])
	}
	return k
}

// without returns what is left of a list, with no entry for what is used up.
func without(list corev1.ResourceList, taken ...corev1.ResourceList) corev1.ResourceList {
	left := corev1.ResourceList{}
	for name, quantity := range list {
		quantity = quantity.DeepCopy()
		for _, other := range taken {
			quantity.Sub(other[name])
		}
		if quantity.Sign() > 0 {
			left[name] = quantity
		}
	}
	return left
}

// packer gives each pod that waits in the host the first node that fits it. The host's
// scheduler may choose another, which the Room shows once it has.
type packer struct {
	virtual *corev1.Node
	kinds   []*kind
	// resume spares a pod the nodes that had no room for an earlier one like it.
	resume map[*amounts]position
}

type position struct{ kind, node int }

func (p *packer) take(pod *amounts) {
	at := p.resume[pod]
	for at.kind < len(p.kinds) {
		k := p.kinds[at.kind]
		if p.admits(k, pod) {
			for at.node < len(k.free) && !fits(pod.requests, k.free[at.node]) {
				at.node++
			}
			if at.node == len(k.free) && k.Addable > 0 && fits(pod.requests, k.Whole) {
				k.free = append(k.free, k.Whole)
				k.Addable--
			}
			if at.node < len(k.free) {
				k.free[at.node] = without(k.free[at.node], pod.requests)
				break
			}
		}
		at = position{kind: at.kind + 1}
	}
	p.resume[pod] = at
}

func (p *packer) admits(k *kind, pod *amounts) bool {
	for _, taint := range k.Taints {
		// A host's admission makes a pod that asks for a device tolerate the taint of its name.
		_, asked := pod.requests[corev1.ResourceName(taint.Key)]
		if !asked && !slices.ContainsFunc(pod.rules.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, false) }) {
			return false
		}
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: p.virtual.Name, Labels: map[string]string{}}}
	maps.Copy(node.Labels, p.virtual.Labels)
	maps.Copy(node.Labels, k.Labels)
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod.rules).Match(node) // A term that does not parse matches nothing.
	return matches
}

func fits(requests, free corev1.ResourceList) bool {
	for name, quantity := range requests {
		if quantity.Cmp(free[name]) > 0 {
			return false
		}
	}
	return true
}
