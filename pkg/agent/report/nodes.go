package report

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// BorneOut returns a status that is Ready only if one of the link's virtual nodes is, and how
// many are. An agent that is dead or cut off cannot take back its last report.
func BorneOut(status contract.LinkStatus, nodes []*corev1.Node) (_ contract.LinkStatus, readyNodes int) {
	var silence corev1.NodeCondition
	for _, node := range nodes {
		if ready := contract.NodeCondition(node, corev1.NodeReady); ready.Status == corev1.ConditionTrue {
			readyNodes++
		} else if ready.Status != "" {
			silence = ready
		}
	}
	if status.Ready && readyNodes == 0 {
		status.Ready, status.Since = false, silence.LastTransitionTime.Time
		status.Message = "no virtual node is Ready: " + cmp.Or(silence.Message, "there are none")
		if silence.Status == corev1.ConditionUnknown {
			status.Message = "its agent has stopped, or cannot reach home"
		}
	}
	return status, readyNodes
}

// CutSince is zero unless each of a link's nodes says that its agent is silent, or cannot reach
// the host. A status is written only when it changes, so its own age says nothing.
func CutSince(nodes []*corev1.Node) (since time.Time) {
	for _, node := range nodes {
		ready := contract.NodeCondition(node, corev1.NodeReady)
		if ready.Status != corev1.ConditionUnknown && ready.Reason != contract.LinkDown {
			return time.Time{}
		}
		if ready.LastTransitionTime.After(since) {
			since = ready.LastTransitionTime.UTC()
		}
	}
	return since
}
