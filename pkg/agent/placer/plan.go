// Package placer chooses a host for each pod that has a choice, and for each group of pods.
//
// Such a pod tolerates no virtual node when it is admitted. The placer sends it to one link, which makes
// its host pod, unable to start. Once the host has scheduled that, the placer offers the node to the
// home's scheduler by adding a toleration. Only the binding lets the pod start, so it runs once whatever
// the placer does, and a host that fails to find it a node costs it nothing.
//
// plan is a pure function of the pods and virtual nodes at home, and each step is recorded on the pod.
package placer

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

const (
	// offerTime is how long an offer stands while the scheduler's last word is Unschedulable. It outlasts the scheduler's backoff.
	offerTime = 15 * time.Second
	// claimOfferTime also allows for a new claim to be given its class.
	claimOfferTime = 35 * time.Second
	// doubtTime is how long other pods wait to see whether an offered or recalled pod gives its room back.
	doubtTime = 40 * time.Second
	// unheardTime is how long an offer stands for a pod whose own scheduler has never answered, and may not run at home.
	unheardTime = 5 * time.Minute
)

// view is all that a plan is made from.
type view struct {
	now   time.Time
	nodes []*corev1.Node
	pods  []*pod
	// policies are those whose pods are this placer's to place. The others' pods only take up room.
	policies map[string]bool
	sizes    map[sizeSource]size
	volumes  map[types.UID]volumes
}

// outcome is what to do next.
type outcome struct {
	moves []move
	// unread lists what must be added to the view's sizes. The moves mean nothing unless it is empty.
	unread []sizeSource
	// wake is when time alone could change the plan, or zero.
	wake time.Time
}

type planner struct {
	view
	*ledger
	outcome
	siblings map[siblingKey]int
	// inPodGroup holds the unfinished pods that name each PodGroup.
	inPodGroup map[sizeSource][]*pod
}

func plan(v view) outcome {
	pl := &planner{view: v, ledger: newLedger(v.nodes), siblings: map[siblingKey]int{}, inPodGroup: map[sizeSource][]*pod{}}
	pl.count()
	groups := pl.groups()
	slices.SortFunc(groups, func(a, b *group) int {
		// A group that is part of the way into a host must not lose the rest of its room.
		return cmp.Or(falseFirst(b.underWay, a.underWay), cmp.Compare(b.priority, a.priority), oldestFirst(a.oldest, b.oldest))
	})
	for _, g := range groups {
		pl.advance(g)
	}
	return pl.outcome
}

// reached reports whether a time has come, and otherwise asks for another plan then.
func (pl *planner) reached(t time.Time) bool {
	if !pl.now.Before(t) {
		return true
	}
	pl.wakeBy(t)
	return false
}

func (pl *planner) wakeBy(t time.Time) {
	if pl.wake.IsZero() || t.Before(pl.wake) {
		pl.wake = t
	}
}

// count takes off the ledger every pod that is on its way to a node, or that its node's Room has yet to count.
func (pl *planner) count() {
	type claim struct {
		pod  *pod
		node *node
	}
	var claims []claim
	for _, p := range pl.pods {
		if cluster.Finished(p.Pod) {
			continue
		}
		if p.podGroup.name != "" {
			pl.inPodGroup[p.podGroup] = append(pl.inPodGroup[p.podGroup], p)
		}
		nodes := pl.nodesOf(p)
		mayGiveBack := len(nodes) > 1 || p.recalled() || p.mayStayHome && p.sentTo() == ""
		for _, n := range nodes {
			pl.addSibling(p, n.host)
			if !n.room.Counted.Has(p.Pod) {
				claims = append(claims, claim{p, n})
			}
			n.host.unsure = n.host.unsure || mayGiveBack && !pl.reached(p.assignment.Since.Add(doubtTime))
		}
	}
	slices.SortFunc(claims, func(a, b claim) int { return largestFirst(a.pod, b.pod) })
	for _, c := range claims {
		pl.hold(c.node, c.pod)
	}
}

func (pl *planner) addSibling(p *pod, h *host) {
	if p.owner.UID != "" {
		pl.siblings[siblingKey{p.owner.UID, h}]++
	}
}

// nodesOf returns the virtual nodes that a pod is on, was sent for, or has been offered.
func (pl *planner) nodesOf(p *pod) (nodes []*node) {
	var names []string
	switch {
	case p.Spec.NodeName != "":
		names = []string{p.Spec.NodeName}
	case p.DeletionTimestamp != nil:
	case p.sentTo() != "":
		names = []string{p.assignment.Node}
	case pl.offerStands(p):
		names = p.assignment.Offered
	}
	for _, name := range names {
		if n := pl.ledger.nodes[name]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// offerStands is true of an offered pod until the home's scheduler has turned the offer down.
func (pl *planner) offerStands(p *pod) bool {
	if p.assignment.State != contract.Offered {
		return false
	}
	if !p.unschedulable() {
		return !p.unheard() || !pl.reached(p.assignment.Since.Add(unheardTime))
	}
	if pl.volumes[p.UID].unbound {
		return !pl.reached(p.assignment.Since.Add(claimOfferTime))
	}
	// A gang scheduler refuses each pod until it has seen them all, and a pod that has a host node has more to lose.
	hasSeenOffer := contract.PodCondition(&p.Status, corev1.PodScheduled).ObservedGeneration >= max(p.Generation, 1)
	if hasSeenOffer && p.group == (groupKey{}) && p.sentTo() == "" {
		return false
	}
	return !pl.reached(p.assignment.Since.Add(offerTime))
}

// FitsElsewhere reports whether a virtual node other than its own has room for a bound pod, or can grow to.
func FitsElsewhere(config *contract.Link, bound *corev1.Pod, nodes []*corev1.Node) bool {
	fresh := bound.DeepCopy()
	fresh.Spec.NodeName = ""
	p, l := newPod(config, fresh, time.Time{}), newLedger(nodes)
	if p.group != (groupKey{}) { // Its replacement would follow the group.
		return false
	}
	p.policy = contract.PolicyValue(p.offload.Policy)
	if own := l.nodes[bound.Spec.NodeName]; own != nil {
		l.charge(own.host, p, -1)
	}
	for _, n := range l.nodes {
		// Without a Room, a node's allocatable says nothing of what is free.
		if n.Name != bound.Spec.NodeName && n.room.Version != 0 && n.bars(p) == noObstacle && (l.take(n, p, asItIs) || l.take(n, p, byGrowing)) {
			return true
		}
	}
	return false
}
