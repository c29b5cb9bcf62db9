package placer

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

func carries(object *corev1.Node, policy string) bool {
	_, has := object.Labels[contract.PolicyLabelPrefix+policy]
	return has
}

func (n *node) ready() bool { return contract.NodeReady(n.Node) }

// tier is the place of the node's host in a policy's preferHosts, or 0 if that has none.
func (n *node) tier(policy string) int {
	tier, _ := strconv.Atoi(n.Labels[contract.PolicyLabelPrefix+policy])
	return tier
}

// toleration is the one that lets a pod onto the node. All of a host's PerNode nodes share theirs.
func (n *node) toleration() corev1.Toleration {
	for _, taint := range n.Spec.Taints {
		if taint.Key == contract.VirtualTaint {
			return contract.VirtualToleration(taint.Value)
		}
	}
	return contract.VirtualToleration("")
}

// bars says what keeps a pod off the node however much room it has, as the home's scheduler would judge it.
func (n *node) bars(p *pod) obstacle {
	if matches, _ := p.affinity.Match(n.Node); !matches || !carries(n.Node, p.policy) {
		return noMatch
	}
	if n.Spec.Unschedulable || !n.ready() {
		return closed
	}
	if slices.ContainsFunc(n.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key != contract.VirtualTaint && taint.Effect != corev1.TaintEffectPreferNoSchedule && !p.tolerates(taint)
	}) {
		return tainted
	}
	return noObstacle
}

// DefaultWait is the default of waitForRoom, for a pod that is not waiting for a node to be added.
const DefaultWait = time.Minute

// losesAt returns when a pod that was sent for a node that is not Ready stops waiting for it.
// It cannot have started, so onDisconnect has nothing to keep.
func (n *node) losesAt(p *pod) time.Time {
	since := contract.NodeCondition(n.Node, corev1.NodeReady).LastTransitionTime.Time
	switch {
	case n.Spec.Unschedulable: // As that of a Lost host is.
		return since
	case p.offload.WaitForRoom != nil:
		return since.Add(p.offload.WaitForRoom.Duration)
	}
	return since.Add(DefaultWait)
}
