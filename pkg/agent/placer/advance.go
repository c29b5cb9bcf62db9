package placer

import (
	"fmt"
	"slices"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// advance plans the next step of a group's members.
func (pl *planner) advance(g *group) {
	members := slices.DeleteFunc(slices.Clone(g.members), func(p *pod) bool { return pl.retreat(p, g.host) })
	switch {
	case g.atHome:
		pl.recall(members)
		pl.leaveToHome(members)
		return
	case g.started:
		for _, p := range members {
			pl.advanceTogether([]*pod{p}, 1, g.host)
		}
		return
	case len(members) < len(g.members): // The rest wait for the next plan, which knows where those are.
		return
	}
	quorum, known := pl.quorum(g)
	if !known {
		return
	}
	if quorum <= len(members) {
		pl.advanceTogether(members, quorum, g.host)
		return
	}
	pl.recall(members)
	if pl.reached(g.newest().Add(incompleteAfter)) {
		pl.explain(members, groupIncomplete, fmt.Sprintf("its group is placed whole, and has %d of the %d pods that its Job or PodGroup asks for;"+
			" see why the others have not been made, or lower parallelism or minMember", len(members), quorum))
	}
}

// retreat takes a pod out of a host where it can no longer run, and reports whether it did.
func (pl *planner) retreat(p *pod, groupsHost *host) bool {
	if p.sentTo() == "" {
		return false
	}
	n := pl.ledger.nodes[p.assignment.Node]
	if n == nil || n.host.link != p.sentTo() || !carries(n.Node, p.policy) {
		pl.add(reclaim(p)) // No agent would answer.
		return true
	}
	if !n.ready() {
		lost := pl.reached(n.losesAt(p))
		if lost {
			pl.add(reclaim(p))
		}
		return lost
	}
	// An offer that stood would have kept the pod out of its group's members.
	if !p.recalled() && (p.assignment.State == contract.Offered || n.bars(p) != noObstacle || groupsHost != nil && n.host != groupsHost) {
		pl.add(recall(p, pl.now))
		return true
	}
	return false
}

func (pl *planner) recall(pods []*pod) {
	for _, p := range pods {
		if p.sentTo() != "" && !p.recalled() {
			pl.add(recall(p, pl.now))
		}
	}
}

// advanceTogether handles pods of which at least a quorum must get into one host at once.
func (pl *planner) advanceTogether(pods []*pod, quorum int, within *host) {
	var sent, unsent []*pod
	for _, p := range pods {
		if p.sentTo() == "" || p.recalled() {
			unsent = append(unsent, p)
		} else {
			sent = append(sent, p)
		}
	}
	if len(sent) == 0 {
		pl.place(pods, quorum, within)
		return
	}
	h := pl.nodesOf(sent[0])[0].host
	if slices.ContainsFunc(sent, func(p *pod) bool { return p.sentTo() != h.link }) { // Two placers have overlapped.
		pl.recall(sent)
		return
	}
	if slices.ContainsFunc(sent, func(p *pod) bool { return !pl.nodesOf(p)[0].ready() }) {
		return
	}
	scheduled, stuck := inState(sent, contract.ScheduledInHost), inState(sent, contract.Stuck)
	switch {
	case len(scheduled) >= quorum:
		for _, p := range scheduled {
			pl.add(offer(p, pl.nodesOf(p), pl.now))
		}
	case len(sent) < quorum:
		pl.join(sent, unsent, quorum, h)
	case len(sent)-len(stuck) >= quorum:
	case len(scheduled) > 0 || pl.reserveElsewhere(pods, sent, quorum, within):
		// Part of a group holds room that another group may be waiting for, so it leaves even with nowhere to go.
		for _, p := range sent {
			pl.add(giveUp(p, pl.now))
		}
	}
}

func inState(pods []*pod, state contract.AssignmentState) []*pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p *pod) bool { return p.assignment.State != state })
}

// join sends the rest of a quorum after the pods that are in a host, or else recalls those.
func (pl *planner) join(sent, unsent []*pod, quorum int, h *host) {
	r := request{pods: unsent[:quorum-len(sent)], within: h, upTo: byGrowing}
	o, sure := pl.choose(r)
	switch {
	case o != nil && !slices.ContainsFunc(unsent, (*pod).recalled):
		pl.carryOut(r, o)
	case o != nil || sure:
		pl.recall(sent)
	}
}

// reserveElsewhere takes room on other nodes for pods that are stuck, and reports whether there was any.
func (pl *planner) reserveElsewhere(pods, sent []*pod, quorum int, within *host) bool {
	mark := pl.mark()
	for _, p := range sent { // Another pool of the same host shares their quota.
		pl.charge(pl.nodesOf(p)[0].host, p, -1)
	}
	r := request{pods: pods[:quorum], within: within, upTo: byGrowing}
	o, _ := pl.choose(r)
	if o == nil {
		pl.rollBack(mark)
		return false
	}
	pl.pack(r, o.host)
	for _, p := range sent {
		pl.charge(pl.nodesOf(p)[0].host, p, 1)
	}
	return true
}

// place finds a host for pods that are in none: for all of them if it can, and otherwise for a quorum.
func (pl *planner) place(pods []*pod, quorum int, within *host) {
	if slices.ContainsFunc(pods, (*pod).awaitsHome) {
		pl.leaveToHome(pods)
		return
	}
	// Until its scheduler has looked, home may have room, and no host should grow or preempt for nothing.
	homeUntried := slices.ContainsFunc(pods, func(p *pod) bool { return p.mayStayHome && contract.Gated(p.Pod) })
	r := request{pods: pods, within: within, upTo: byGrowing}
	if len(pods) == quorum {
		r.upTo = byPreempting
	}
	o, sure := pl.choose(r)
	if len(pods) > quorum && (o == nil || !sure) {
		r = request{pods: pods[:quorum], within: within, upTo: byPreempting}
		o, sure = pl.choose(r)
	}
	switch {
	case !sure:
	case homeUntried && (o == nil || o.by != asItIs):
		pl.leaveToHome(pods)
	case o == nil:
		pl.explain(pods, noRoom, pl.whyNoRoom(r))
	case slices.ContainsFunc(pods, (*pod).recalled):
		// No pod is in two hosts at once. The room is kept for it until it is back, unless that may take long.
		if !slices.ContainsFunc(pods, func(p *pod) bool { return p.recalled() && !pl.nodesOf(p)[0].ready() }) {
			pl.pack(r, o.host)
		}
	default:
		pl.carryOut(r, o)
	}
}

// leaveToHome lifts the gates of pods that may run at home.
func (pl *planner) leaveToHome(pods []*pod) {
	for _, p := range pods {
		if contract.Gated(p.Pod) && p.sentTo() == "" {
			pl.add(ungate(p))
		}
	}
}

// carryOut takes the room of an option, and sends its pods or offers them their nodes at once.
func (pl *planner) carryOut(r request, o *option) {
	pl.pack(r, o.host)
	first := r.pods[0]
	if first.group == (groupKey{}) && o.by == asItIs && (first.hasOwnRules() || pl.volumes[first.UID].unbound) {
		nodes := pl.equals(first, o.nodes[0])
		for _, n := range nodes {
			n.host.unsure = n.host.unsure || len(nodes) > 1 || first.mayStayHome
		}
		pl.add(offer(first, nodes, pl.now))
		return
	}
	// Only a bound pod preempts at home, and a claim is tied to the first host that gets its pod.
	trial := o.by != byPreempting
	for i, p := range r.pods {
		trial = trial && o.nodes[i].takesTrials && !pl.volumes[p.UID].unbound && (!p.mayStayHome || !contract.Gated(p.Pod))
	}
	for i, p := range r.pods {
		pl.addSibling(p, o.host)
		if trial {
			pl.add(send(p, o.nodes[i], pl.now))
			continue
		}
		o.host.unsure = o.host.unsure || p.mayStayHome
		pl.add(offer(p, o.nodes[i:i+1], pl.now))
	}
}

func (pl *planner) add(m move) { pl.moves = append(pl.moves, m) }
