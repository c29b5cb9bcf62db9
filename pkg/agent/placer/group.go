package placer

import (
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
)

const (
	// gatherTime is how long after its newest pod a group of unknown size is taken to be complete.
	gatherTime = 500 * time.Millisecond
	// incompleteAfter is how long after its newest pod a group says that it lacks some.
	incompleteAfter = 5 * time.Second
)

// group is pods that go to one host. A pod in no group is a group of one.
type group struct {
	key groupKey
	// members have yet to be offered a node. They are sorted largest first.
	members  []*pod
	oldest   *pod
	priority int32
	// host is where its other pods are, or nil while it is free to choose.
	host *host
	// started is true while it has a pod that is bound, or about to be. The members then follow one by one.
	started bool
	// atHome is true if one of its pods is on a real node.
	atHome bool
	// underWay is true if some of its pods have been sent or offered, and are not bound yet.
	underWay bool
}

// groups returns those that have a pod for this placer to place.
func (pl *planner) groups() (groups []*group) {
	byKey := map[groupKey]*group{}
	for _, p := range pl.pods {
		if !p.awaitsHost() || !pl.policies[p.policy] || pl.offerStands(p) {
			continue
		}
		g := byKey[p.group]
		if g == nil {
			g = &group{key: p.group, oldest: p, priority: p.priority()}
			if groups = append(groups, g); p.group != (groupKey{}) {
				byKey[p.group] = g
			}
		}
		g.members, g.priority = append(g.members, p), max(g.priority, p.priority())
		g.underWay = g.underWay || p.sentTo() != "" && p.group != (groupKey{})
		if oldestFirst(p, g.oldest) < 0 {
			g.oldest = p
		}
	}
	placed := map[*group][]*pod{}
	for _, p := range pl.pods {
		if g := byKey[p.group]; g != nil && (p.Spec.NodeName != "" || p.awaitsHost() && pl.offerStands(p)) {
			placed[g] = append(placed[g], p)
		}
	}
	for g, pods := range placed {
		pl.anchor(g, pods)
	}
	for _, g := range groups {
		slices.SortFunc(g.members, largestFirst)
	}
	return groups
}

// anchor ties a group to the host of its pods that are bound or offered. A finished pod counts
// for those of the same controller, such as a retry or a workflow's next step, while its host is open.
func (pl *planner) anchor(g *group, placed []*pod) {
	slices.SortFunc(placed, oldestFirst)
	var earlier *host
	for _, p := range placed {
		nodes := pl.nodesOf(p)
		switch {
		case len(nodes) == 0:
			g.atHome = g.atHome || p.Spec.NodeName != "" && !cluster.Finished(p.Pod) && g.oldest.mayStayHome
		case cluster.Finished(p.Pod):
			related := p.owner.UID != "" && slices.ContainsFunc(g.members, func(member *pod) bool { return member.owner.UID == p.owner.UID })
			if h := nodes[0].host; related && slices.ContainsFunc(h.nodes, func(n *node) bool { return n.bars(g.oldest) == noObstacle }) {
				earlier = h
			}
		default:
			if g.host == nil || p.Spec.NodeName != "" {
				g.host = nodes[0].host
			}
			g.started, g.underWay = g.started || p.DeletionTimestamp == nil, g.underWay || p.Spec.NodeName == ""
		}
	}
	if g.host == nil {
		g.host = earlier
	}
}

// quorum returns how many of a group's members must have room together, and false while that cannot be told.
// It may be more than there are.
func (pl *planner) quorum(g *group) (int, bool) {
	if g.key == (groupKey{}) {
		return 1, true
	}
	stated, read := pl.statedSize(g)
	present := len(g.members)
	switch {
	case !read:
		return 0, false
	case stated > 0 && present >= stated:
		return stated, true
	case stated == 0 && g.oldest.worksAlone():
		return 1, true
	case stated > 0 && g.host == nil:
		return stated, true
	}
	// What is left of a group that has run, such as a Job's last pods, may be smaller than it states.
	return present, pl.reached(g.newest().Add(gatherTime))
}

func (g *group) newest() time.Time {
	return slices.MaxFunc(g.members, func(a, b *pod) int { return a.seen.Compare(b.seen) }).seen
}

// statedSize returns the size that a group's Jobs or PodGroups give it, or 0.
func (pl *planner) statedSize(g *group) (pods int, read bool) {
	read = true
	sum := func(sourceOf func(*pod) sizeSource) (total int) {
		var sources []sizeSource
		for _, p := range g.members {
			if source := sourceOf(p); source.name != "" && !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
		for _, source := range sources {
			s, known := pl.sizes[source]
			if known {
				// One that has expired while others were read still serves, or many groups could put off every move.
				pl.wakeBy(s.expires)
			} else {
				pl.unread, s.failed = append(pl.unread, source), true
			}
			read = read && !s.failed
			// A PodGroup also counts pods that are not of this group, such as a launcher that stays at home.
			others := slices.DeleteFunc(slices.Clone(pl.inPodGroup[source]), func(p *pod) bool { return p.group == g.key })
			total += max(s.pods-len(others), 0)
		}
		return total
	}
	pods = max(sum(func(p *pod) sizeSource { return p.job }), sum(func(p *pod) sizeSource { return p.podGroup }))
	return pods, read
}
