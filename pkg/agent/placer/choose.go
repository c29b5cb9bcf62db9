package placer

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// retryAfter is how long a pod that waits at home keeps away from a node that it was sent for in vain.
	retryAfter = time.Minute
	// returnAfter is the same for one that waits in another host, and so loses nothing by staying.
	returnAfter = 5 * time.Minute
)

// request asks for one host for some pods, which have one policy.
type request struct {
	pods []*pod
	// within is the only host that will do, or nil for any.
	within *host
	// upTo is the most that a host may do to find room.
	upTo means
}

// option is one host's way to take all the pods of a request.
type option struct {
	host *host
	// nodes holds a node for each pod.
	nodes []*node
	by    means
	// retried is true if the pods have waited for one of those nodes before.
	retried        bool
	tier, siblings int
	// spare is how many more of the first pod its node would hold.
	spare int64
}

// better orders options. preferHosts outranks everything but preempting, and a host that has failed the pod.
func better(a, b *option) int {
	return cmp.Or(
		falseFirst(a.by == byPreempting, b.by == byPreempting), falseFirst(a.retried, b.retried),
		cmp.Compare(a.tier, b.tier), cmp.Compare(a.by, b.by), cmp.Compare(a.siblings, b.siblings), cmp.Compare(b.spare, a.spare))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// siblingKey counts one controller's pods in one host.
type siblingKey struct {
	owner types.UID
	host  *host
}

// choose returns the best option, or nil, and takes nothing. It is not sure of that answer
// while a host that would come first is short of room that it may be about to get back.
func (pl *planner) choose(r request) (best *option, sure bool) {
	var short []*host
	for _, h := range pl.hosts {
		if r.within != nil && h != r.within {
			continue
		}
		mark := pl.mark()
		o := pl.pack(r, h)
		pl.rollBack(mark)
		if o != nil && (best == nil || better(o, best) < 0) {
			best = o
		}
		if (o == nil || o.by == byPreempting) && h.unsure {
			short = append(short, h)
		}
	}
	first := r.pods[0]
	return best, !slices.ContainsFunc(short, func(h *host) bool {
		return slices.ContainsFunc(h.nodes, func(n *node) bool {
			comesFirst := best == nil || best.by == byPreempting || n.tier(first.policy) < best.tier
			return comesFirst && pl.bars(n, first) == noObstacle && n.couldHold(first)
		})
	})
}

// pack takes room in one host for each pod of a request, or returns nil part of the way through.
func (pl *planner) pack(r request, h *host) *option {
	first := r.pods[0]
	o := &option{host: h, siblings: pl.siblings[siblingKey{first.owner.UID, h}]}
	for _, p := range r.pods {
		n, by := pl.packOne(p, h, r.upTo)
		if n == nil {
			return nil
		}
		_, tried := p.assignment.Tried[n.Name]
		o.nodes, o.by, o.retried = append(o.nodes, n), max(o.by, by), o.retried || tried
	}
	o.tier, o.spare = o.nodes[0].tier(first.policy), o.nodes[0].free.holds(first.requests)
	return o
}

func (pl *planner) packOne(p *pod, h *host, upTo means) (*node, means) {
	open := pl.openNodes(p, h)
	for by := asItIs; by <= upTo; by++ {
		for _, n := range open {
			if pl.take(n, p, by) {
				return n, by
			}
		}
	}
	return nil, upTo
}

// openNodes returns the nodes of a host that a pod may ask for room: untried before tried, and then the emptiest first.
func (pl *planner) openNodes(p *pod, h *host) []*node {
	open := slices.DeleteFunc(slices.Clone(h.nodes), func(n *node) bool { return pl.bars(n, p) != noObstacle })
	slices.SortStableFunc(open, func(a, b *node) int {
		return cmp.Or(p.assignment.Tried[a.Name].Compare(p.assignment.Tried[b.Name]), cmp.Compare(b.free.holds(p.requests), a.free.holds(p.requests)))
	})
	return open
}

// bars adds to the node's own judgement what the pod's volumes and its earlier tries rule out.
func (pl *planner) bars(n *node, p *pod) obstacle {
	if o := n.bars(p); o != noObstacle {
		return o
	}
	if !pl.volumes[p.UID].reach(p, n) {
		return noVolume
	}
	// A toleration cannot be taken back, so the scheduler will use the node as soon as its own rules allow.
	if slices.Contains(p.Spec.Tolerations, n.toleration()) {
		return refusedAtHome
	}
	wait := retryAfter
	if p.sentTo() != "" && !p.recalled() {
		if p.assignment.Node == n.Name {
			return failedLately
		}
		wait = returnAfter
	}
	if at, tried := p.assignment.Tried[n.Name]; tried && !pl.reached(at.Add(wait)) {
		return failedLately
	}
	return noObstacle
}

// equals takes room for a pod on every other node that is as good as the chosen one, and returns them all.
func (pl *planner) equals(p *pod, chosen *node) []*node {
	nodes := []*node{chosen}
	for _, h := range pl.hosts {
		for _, n := range pl.openNodes(p, h) {
			covered := slices.ContainsFunc(nodes, func(other *node) bool { return other.toleration() == n.toleration() })
			if !covered && n.tier(p.policy) == chosen.tier(p.policy) && pl.take(n, p, asItIs) {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}
