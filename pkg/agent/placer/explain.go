package placer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// The reasons of a pod that waits at home.
const (
	noRoom          = "NoRoom"
	groupIncomplete = "GroupIncomplete"
)

// obstacle is what keeps a pod off a node. The later ones are nearer to letting it on.
type obstacle int

const (
	noObstacle obstacle = iota
	noMatch
	noVolume
	tainted
	closed
	tooLarge
	refusedAtHome
	failedLately
	stockOut
	overQuota
	full
)

// words say it of a host, and what to change. They hold no figure that moves, since each new message is a write.
func (o obstacle) words() (what, advice string) {
	switch o {
	case noMatch:
		return "no node matches its nodeSelector and affinity", "compare those with `kubectl get nodes --show-labels`"
	case noVolume:
		return "its volumes are out of reach", "use claims of one host"
	case tainted:
		return "it does not tolerate a taint", "add the toleration, or wait for a passing taint to go"
	case closed:
		return "the virtual node is cordoned or not Ready", "see `kubectl get nodes` and `exclave status`"
	case tooLarge:
		return "no node that it may use is large enough", "ask for less, add larger nodes, or say in the Peering's nodes.elastic what an autoscaler can add"
	case refusedAtHome:
		return "the home's scheduler does not put it there", "see its PodScheduled condition, and check that its schedulerName runs at home"
	case failedLately:
		return "it has just waited there in vain", "see its events, or wait for its next try"
	case stockOut:
		return "the host has lately failed to add a node", "see the host's autoscaler, or wait for the next try"
	case overQuota:
		return "it would pass the Peering's quota", "wait for other pods to end, ask for less, or raise the quota"
	case noObstacle, full:
	}
	return "too little is free on any one node", "wait for other pods to end, ask for less, or add nodes or a host"
}

// explain shows on pods that are in no host why they wait, unless they show it already.
func (pl *planner) explain(pods []*pod, reason, message string) {
	for _, p := range pods {
		shown := contract.PodCondition(&p.Status, contract.Offloaded)
		if p.sentTo() != "" || shown.Reason == reason && shown.Message == message {
			continue
		}
		m := newMove(explaining, p)
		status := &m.next.Status
		if shown.Type == "" {
			shown = corev1.PodCondition{Type: contract.Offloaded, LastTransitionTime: metav1.NewTime(pl.now)}
		}
		shown.Status, shown.Reason, shown.Message = corev1.ConditionFalse, reason, message
		status.Conditions = append(slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == shown.Type }), shown)
		if !p.mayStayHome { // A real node's kubelet would leave these standing.
			status.Reason, status.Message = reason, message
		}
		pl.add(m)
	}
}

// whyNoRoom says what each host lacks for a request that none can take.
func (pl *planner) whyNoRoom(r request) string {
	const mostNamed = 3
	first := r.pods[0]
	hosts := map[obstacle][]string{}
	for _, h := range pl.hosts {
		if (r.within == nil || h == r.within) && slices.ContainsFunc(h.nodes, func(n *node) bool { return carries(n.Node, first.policy) }) {
			o := pl.obstacleIn(r, h)
			hosts[o] = append(hosts[o], h.name)
		}
	}
	if len(hosts) == 0 {
		return fmt.Sprintf("no virtual node is open to OffloadPolicy %s; check its hosts, and see `exclave status`", first.policy)
	}
	var causes []string
	nearestFirst := slices.SortedFunc(maps.Keys(hosts), func(a, b obstacle) int { return int(b - a) })
	for _, o := range nearestFirst {
		names := strings.Join(hosts[o][:min(len(hosts[o]), mostNamed)], ", ")
		if len(hosts[o]) > mostNamed {
			names += " and others"
		}
		what, _ := o.words()
		causes = append(causes, fmt.Sprintf("in %s, %s", names, what))
	}
	subject := "no host has room for the pod" + requestsOf(first)
	if len(r.pods) > 1 {
		subject = fmt.Sprintf("no host has room for all %d pods of its group", len(r.pods))
	}
	if r.within != nil {
		subject = "the pod follows its group, whose host has no room for it"
	}
	_, advice := nearestFirst[0].words()
	return fmt.Sprintf("%s: %s; %s", subject, strings.Join(causes, ", and "), advice)
}

func requestsOf(p *pod) string {
	var parts []string
	requests := usage.Of(p.Pod)
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if quantity := requests[name]; name != corev1.ResourcePods && !quantity.IsZero() {
			parts = append(parts, fmt.Sprintf("%s %s", &quantity, name))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// obstacleIn returns what stops the first pod that a host cannot take, on the node that comes nearest to it.
func (pl *planner) obstacleIn(r request, h *host) (nearest obstacle) {
	defer pl.rollBack(pl.mark())
	for _, p := range r.pods {
		if n, _ := pl.packOne(p, h, r.upTo); n != nil {
			continue
		}
		for _, n := range h.nodes {
			nearest = max(nearest, pl.obstacleOn(n, p))
		}
		break
	}
	return nearest
}

func (pl *planner) obstacleOn(n *node, p *pod) obstacle {
	switch barred := pl.bars(n, p); {
	case barred != noObstacle:
		return barred
	case !n.room.StockOutUntil.IsZero() && n.host.allows(p, nil):
		return stockOut
	case !n.couldHold(p):
		return tooLarge
	case !n.host.allows(p, nil):
		return overQuota
	}
	return full
}
