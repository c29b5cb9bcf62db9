package report

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Starting is the reason of a pod that nothing holds up.
const Starting = "Starting"

// explain says why a pod is not simply running, and what to change.
func explain(pod *corev1.Pod, state contract.PodState) (reason, message, advice string) {
	status := &pod.Status
	switch state {
	case contract.PodFinished:
		return cmp.Or(status.Reason, string(status.Phase)), status.Message, ""
	case contract.PodRunning:
		return explainContainers(status)
	case contract.PodUnplaced, contract.PodWaiting:
	}
	if refused := condition(pod, offloaded); refused.Status == corev1.ConditionFalse {
		message, advice = splitAdvice(refused.Message)
		return refused.Reason, message, advice
	}
	if state == contract.PodUnplaced {
		return explainUnplaced(pod)
	}
	if status.Reason != "" {
		return status.Reason, status.Message, adviceFor(status.Reason)
	}
	reason, message, advice = explainContainers(status)
	return cmp.Or(reason, Starting), message, advice
}

func explainUnplaced(pod *corev1.Pod) (reason, message, advice string) {
	if gates := pod.Spec.SchedulingGates; len(gates) > 0 {
		return corev1.PodReasonSchedulingGated, "it has the scheduling gate " + gates[0].Name, "whatever added the gate must remove it"
	}
	if scheduled := condition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return cmp.Or(scheduled.Reason, corev1.PodReasonUnschedulable), "at home: " + scheduled.Message,
			"ask for less, loosen the pod's nodeSelector and affinity, raise the Peering's quota, or add nodes or a host"
	}
	return "NotScheduled", "no scheduler has looked at it yet", "if that lasts, check that " + pod.Spec.SchedulerName + " runs"
}

// explainContainers returns nothing unless a container is held up.
func explainContainers(status *corev1.PodStatus) (reason, message, advice string) {
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		waiting := container.State.Waiting
		if waiting != nil && waiting.Reason != "" && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing" {
			return waiting.Reason, "container " + container.Name + ": " + cmp.Or(waiting.Message, waiting.Reason), adviceFor(waiting.Reason)
		}
	}
	return "", "", ""
}

// splitAdvice divides one of the agent's own messages, which say what is wrong and, after a semicolon, what to change.
func splitAdvice(message string) (what, advice string) {
	what, advice, _ = strings.Cut(message, "; ")
	return what, advice
}

// adviceFor knows the reasons that a host's scheduler and kubelets give.
func adviceFor(reason string) string {
	switch reason {
	case corev1.PodReasonUnschedulable:
		return "wait for room in the host, ask for less, loosen the pod's nodeSelector and affinity, or add nodes there"
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
		return "correct the image's name, or give the pod an imagePullSecret; the host's nodes must reach its registry"
	case "CreateContainerConfigError":
		return "make the ConfigMap, Secret or key that it names at home, or correct the pod"
	case "CrashLoopBackOff", "RunContainerError", "CreateContainerError":
		return "see `kubectl logs --previous` and `kubectl describe pod` at home"
	}
	return "see `kubectl describe pod` at home"
}
