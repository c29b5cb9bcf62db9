package placer

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// placerOf returns the link whose agent places a policy's pods, or "" if none is known to be running.
// Every agent sees the same nodes, so they agree without a Lease. Two that disagree for a moment do
// no harm, since each writes only over the version of a pod that it has read.
func placerOf(policy string, nodes []*corev1.Node) string {
	var best *corev1.Node
	for _, n := range nodes {
		// Home marks Unknown the nodes of an agent that is silent. An earlier release's agent publishes no Room.
		ready := cmp.Or(contract.NodeCondition(n, corev1.NodeReady).Status, corev1.ConditionUnknown)
		if !carries(n, policy) || ready == corev1.ConditionUnknown || n.Annotations[contract.RoomAnnotation] == "" {
			continue
		}
		// A link that is leaving has cordoned nodes, and a config that no longer follows Git.
		if best == nil || cmp.Or(falseFirst(n.Spec.Unschedulable, best.Spec.Unschedulable), cmp.Compare(n.Labels[contract.LinkLabel], best.Labels[contract.LinkLabel])) < 0 {
			best = n
		}
	}
	if best == nil {
		return ""
	}
	return best.Labels[contract.LinkLabel]
}

// ownPolicies returns the policies whose pods a link's agent places now.
func ownPolicies(config *contract.Link, nodes []*corev1.Node) map[string]bool {
	own := map[string]bool{}
	for policy := range config.Policies() {
		if link := placerOf(policy, nodes); link == config.ID || link == "" {
			own[policy] = true
		}
	}
	return own
}
