package report

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

const (
	// Starting is the reason of a pod that nothing is known to hold up.
	Starting = "Starting"
	// Placing and NotScheduled are those of a pod that the placer, or any scheduler, has yet to look at.
	Placing      = "Placing"
	NotScheduled = "NotScheduled"
	// WaitingInHost is that of a pod which is in a host on trial, and not bound yet.
	WaitingInHost = "WaitingInHost"
)

// Passing is true of the reasons that every pod has for a moment.
func Passing(reason string) bool {
	return reason == Starting || reason == Placing || reason == NotScheduled
}

// cause is why a pod is not simply running.
type cause struct {
	reason, message, advice string
	// quotes is true when the words are from a kubelet or a webhook, which may repeat any value in the pod.
	quotes bool
}

func explain(pod *corev1.Pod, state contract.PodState) cause {
	status := &pod.Status
	switch state {
	case contract.PodFinished:
		return cause{reason: cmp.Or(status.Reason, string(status.Phase)), message: status.Message, quotes: true}
	case contract.PodRunning:
		return explainContainers(status)
	case contract.PodUnplaced, contract.PodWaiting:
	}
	if refused := contract.PodCondition(&pod.Status, contract.Offloaded); refused.Status == corev1.ConditionFalse {
		return explainRefusal(refused)
	}
	if state == contract.PodUnplaced {
		return explainUnplaced(pod)
	}
	if status.Reason != "" {
		return cause{status.Reason, status.Message, adviceFor(status.Reason), status.Reason != corev1.PodReasonUnschedulable}
	}
	if held := explainContainers(status); held.reason != "" {
		return held
	}
	if !made(pod) {
		return cause{reason: Starting, message: "it has not been made in the host yet; if that lasts, see that the link is Ready"}
	}
	return cause{reason: Starting, message: "its containers have not started yet; if that lasts, see its events with `kubectl describe pod` at home"}
}

// explainRefusal divides one of the agent's own messages, which say what is wrong and, after a semicolon, what to change.
func explainRefusal(refused corev1.PodCondition) cause {
	message, advice, _ := strings.Cut(refused.Message, "; ")
	quotes := slices.Contains([]string{"RefusedByHost", "NotCreated", "NetworkPolicyNotHonoured", "InvalidTokenRefresh"}, refused.Reason)
	return cause{refused.Reason, message, cmp.Or(advice, adviceFor(refused.Reason)), quotes}
}

func explainUnplaced(pod *corev1.Pod) cause {
	for _, gate := range pod.Spec.SchedulingGates {
		if gate.Name != contract.PlacerGate {
			return cause{reason: corev1.PodReasonSchedulingGated, message: "it has the scheduling gate " + gate.Name, advice: "whatever added the gate must remove it"}
		}
	}
	if contract.Gated(pod) {
		return cause{reason: Placing, message: "no host has been chosen for it yet; if that lasts, see that the home's links are Ready"}
	}
	if scheduled := contract.PodCondition(&pod.Status, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return cause{
			reason: cmp.Or(scheduled.Reason, corev1.PodReasonUnschedulable), message: "at home: " + scheduled.Message,
			advice: "ask for less, loosen the pod's nodeSelector and affinity, raise the Peering's quota, or add nodes or a host",
			quotes: scheduled.Reason != corev1.PodReasonUnschedulable,
		}
	}
	return cause{reason: NotScheduled, message: "no scheduler has looked at it yet; if that lasts, check that " + pod.Spec.SchedulerName + " runs"}
}

// explainContainers is zero unless a container is held up.
func explainContainers(status *corev1.PodStatus) cause {
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		waiting := container.State.Waiting
		if waiting != nil && waiting.Reason != "" && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing" {
			return cause{waiting.Reason, "container " + container.Name + ": " + cmp.Or(waiting.Message, waiting.Reason), adviceFor(waiting.Reason), true}
		}
	}
	return cause{}
}

// adviceFor knows the reasons that a host's scheduler and kubelets give.
func adviceFor(reason string) string {
	switch reason {
	case corev1.PodReasonUnschedulable:
		return "wait for room in the host, ask for less, loosen the pod's nodeSelector and affinity, or add nodes there"
	case "RefusedByHost":
		return "change the pod, or the host's rule that refuses it"
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
		return "correct the image's name, or give the pod an imagePullSecret; the host's nodes must reach its registry"
	case "CreateContainerConfigError":
		return "make the ConfigMap, Secret or key that it names at home, or correct the pod"
	case "CrashLoopBackOff", "RunContainerError", "CreateContainerError":
		return "see `kubectl logs --previous` and `kubectl describe pod` at home"
	}
	return "see `kubectl describe pod` at home"
}
