package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

const relayDown = "RelayDown"

// showRelays closes a node while its link's relays cannot serve it. Home keeps new pods off
// a node whose network is unavailable, and evicts none. It would evict those of one that is
// not Ready, so only a node that is not in use is shown as that.
func showRelays(last, next *corev1.Node, relays link.RelayHealth, inUse func() bool, now metav1.Time) {
	problem := relays.Problem
	if was := contract.NodeCondition(last, corev1.NodeNetworkUnavailable); !relays.Known && was.Reason == relayDown {
		problem = was.Message
	} else if !relays.Known && was.Status == "" {
		problem = "the link's relay is starting"
	}
	if problem == "" {
		return
	}
	override := func(kind corev1.NodeConditionType, status corev1.ConditionStatus) {
		// Starting from the stored condition keeps its times, so an unchanged node is not written.
		if at := slices.IndexFunc(next.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind }); at >= 0 {
			next.Status.Conditions[at] = contract.NodeCondition(last, kind)
			next.Status.Conditions[at].Type = kind
		}
		setCondition(next, corev1.NodeCondition{Type: kind, Status: status, Reason: relayDown, Message: problem}, now)
	}
	override(corev1.NodeNetworkUnavailable, corev1.ConditionTrue)
	if contract.NodeReady(next) && !inUse() {
		override(corev1.NodeReady, corev1.ConditionFalse)
	}
}
