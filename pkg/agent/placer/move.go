package placer

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// move is one write to one pod.
type move struct {
	kind moveKind
	from *pod
	next *corev1.Pod
}

type moveKind string

const (
	sending    moveKind = "send"
	offering   moveKind = "offer"
	recalling  moveKind = "recall"
	reclaiming moveKind = "reclaim"
	ungating   moveKind = "ungate"
	// explaining alone writes the status.
	explaining moveKind = "explain"
)

func newMove(kind moveKind, p *pod) move { return move{kind: kind, from: p, next: p.DeepCopy()} }

func (m move) record(a contract.Assignment) move {
	metav1.SetMetaDataAnnotation(&m.next.ObjectMeta, contract.AssignmentAnnotation, a.String())
	if a.Node == "" {
		delete(m.next.Labels, contract.SentToLabel)
	}
	return m
}

// send asks a node's link to make the pod in its host.
func send(p *pod, n *node, now time.Time) move {
	m := newMove(sending, p)
	m.next.Labels[contract.SentToLabel] = n.host.link
	return m.record(contract.Assignment{Pod: p.UID, State: contract.Sent, Node: n.Name, Since: now.UTC(), Tried: p.assignment.Tried})
}

// offer lets the home's scheduler bind the pod to one of some nodes.
func offer(p *pod, nodes []*node, now time.Time) move {
	m, a := newMove(offering, p), p.assignment
	a.State, a.Since, a.Offered = contract.Offered, now.UTC(), nil
	spec := &m.next.Spec
	for _, n := range nodes {
		if a.Offered = append(a.Offered, n.Name); !slices.Contains(spec.Tolerations, n.toleration()) {
			spec.Tolerations = append(spec.Tolerations, n.toleration())
		}
	}
	// A pod that tolerates every taint needs a selector instead, which can be added only while it has a gate.
	toleratesAll := p.tolerates(corev1.Taint{Key: contract.VirtualTaint, Value: "any", Effect: corev1.TaintEffectNoSchedule})
	if toleratesAll && contract.Gated(p.Pod) && !p.mayStayHome && len(nodes) == 1 {
		spec.NodeSelector = map[string]string{contract.HostLabel: nodes[0].host.name}
		maps.Copy(spec.NodeSelector, p.Spec.NodeSelector)
	}
	spec.SchedulingGates = contract.OtherGates(p.Pod)
	return m.record(a)
}

// recall asks a link to remove the pod from its host.
func recall(p *pod, now time.Time) move {
	a := p.assignment
	a.State, a.Since, a.Offered = contract.Recalled, now.UTC(), nil
	return newMove(recalling, p).record(a)
}

// giveUp recalls a pod that has waited in vain, and keeps it from going straight back.
func giveUp(p *pod, now time.Time) move {
	const mostRemembered = 16
	a := p.assignment
	a.State, a.Since, a.Tried = contract.Recalled, now.UTC(), map[string]time.Time{}
	newestFirst := slices.SortedFunc(maps.Keys(p.assignment.Tried), func(x, y string) int { return p.assignment.Tried[y].Compare(p.assignment.Tried[x]) })
	for _, name := range newestFirst[:min(len(newestFirst), mostRemembered-1)] {
		a.Tried[name] = p.assignment.Tried[name]
	}
	a.Tried[a.Node] = now.UTC()
	return newMove(recalling, p).record(a)
}

// reclaim takes a pod back without waiting for its link. The host pod cannot start, and goes when the link can see to it.
func reclaim(p *pod) move {
	return newMove(reclaiming, p).record(contract.Assignment{Pod: p.UID, State: contract.Unsent, Tried: p.assignment.Tried})
}

// ungate lets the home's scheduler try its real nodes.
func ungate(p *pod) move {
	m := newMove(ungating, p)
	m.next.Spec.SchedulingGates = contract.OtherGates(p.Pod)
	return m
}
