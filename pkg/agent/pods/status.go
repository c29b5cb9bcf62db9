package pods

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/copies"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// made reports whether a home pod has ever had a host pod.
func made(home *corev1.Pod) bool {
	return contract.PodCondition(&home.Status, contract.Offloaded).Status == corev1.ConditionTrue || len(home.Status.ContainerStatuses) > 0
}

// mergeStatus returns a home pod's status with what its host pod reports. The QoS
// class, readiness gates and others' conditions stay the home's.
func mergeStatus(config *contract.Link, home, host *corev1.Pod, now metav1.Time) corev1.PodStatus {
	status, from := home.Status.DeepCopy(), host.Status.DeepCopy()
	status.ObservedGeneration = home.Generation
	status.Reason, status.Message = from.Reason, from.Message
	status.StartTime = cmp.Or(status.StartTime, from.StartTime)
	// A pod that is being restored is Pending in the host, and a phase never goes back.
	if from.Phase != "" && from.Phase != corev1.PodUnknown && (from.Phase != corev1.PodPending || status.Phase != corev1.PodRunning) {
		status.Phase = from.Phase
	}
	status.PodIP, status.PodIPs = addressesAtHome(config, from)
	// The pod sees this one too, and finds its node's agents there. The virtual node's own moves with the kubelet port.
	if from.HostIP != "" {
		status.HostIP, status.HostIPs = from.HostIP, from.HostIPs
	}
	status.InitContainerStatuses = ownContainers(home, from.InitContainerStatuses)
	status.ContainerStatuses = ownContainers(home, from.ContainerStatuses)
	status.EphemeralContainerStatuses = mergeEphemeral(status.EphemeralContainerStatuses, ownContainers(home, from.EphemeralContainerStatuses))

	setCondition(status, corev1.PodCondition{Type: contract.Offloaded, Status: corev1.ConditionTrue, Reason: "Created", Message: "the pod is in " + config.Host.Name}, now)
	for _, kind := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady,
		corev1.PodResizePending, corev1.PodResizeInProgress, corev1.DisruptionTarget,
	} {
		if c := contract.PodCondition(from, kind); c.Status != "" {
			setCondition(status, c, now)
		} else if kind != corev1.DisruptionTarget { // Home sets that one too.
			status.Conditions = slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
		}
	}
	ready := readiness(home, from)
	// Budgets and Services at home must stop counting a pod that the host is evicting.
	if host.DeletionTimestamp != nil && home.DeletionTimestamp == nil {
		ready = corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: "TerminatingInHost", Message: "the pod is being removed from " + config.Host.Name}
	}
	setCondition(status, ready, now)
	if waiting := contract.PodCondition(from, corev1.PodScheduled); waiting.Status == corev1.ConditionFalse {
		status.Reason, status.Message = waiting.Reason, fmt.Sprintf("in %s: %s", config.Host.Name, waiting.Message)
		if home.Spec.NodeName == "" {
			setCondition(status, waiting, now)
		} else if unschedulable(host) {
			status.Message += "; " + roomAdvice(config, home.Spec.NodeName)
		}
	} else if home.Spec.NodeName != "" && contract.PodCondition(status, corev1.PodScheduled).Status != corev1.ConditionTrue {
		setCondition(status, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}, now)
	}
	return *status
}

// ownContainers leaves out the containers that the host injected.
func ownContainers(home *corev1.Pod, statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	containers := copies.Containers(&home.Spec)
	return slices.DeleteFunc(statuses, func(status corev1.ContainerStatus) bool {
		return !slices.ContainsFunc(containers, func(c *corev1.Container) bool { return c.Name == status.Name })
	})
}

func readiness(home *corev1.Pod, host *corev1.PodStatus) corev1.PodCondition {
	ready := contract.PodCondition(host, corev1.PodReady)
	if ready.Status != corev1.ConditionTrue {
		return corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: ready.Reason, Message: ready.Message}
	}
	for _, gate := range home.Spec.ReadinessGates {
		if contract.PodCondition(&home.Status, gate.ConditionType).Status != corev1.ConditionTrue {
			return corev1.PodCondition{
				Type: corev1.PodReady, Status: corev1.ConditionFalse,
				Reason: "ReadinessGatesNotReady", Message: fmt.Sprintf("readiness gate %q is not True", gate.ConditionType),
			}
		}
	}
	return ready
}

// refusedStatus says why a pod waits outside the host.
func refusedStatus(home *corev1.Pod, refusal *link.Refusal, now metav1.Time) corev1.PodStatus {
	status := home.Status.DeepCopy()
	status.Reason, status.Message = refusal.Reason, refusal.Message
	if !made(home) {
		setCondition(status, corev1.PodCondition{Type: contract.Offloaded, Status: corev1.ConditionFalse, Reason: refusal.Reason, Message: refusal.Message}, now)
	}
	return *status
}

// unreadyStatus shows that nothing runs in a pod's containers.
func unreadyStatus(status corev1.PodStatus, reason string, now metav1.Time) corev1.PodStatus {
	status = *status.DeepCopy()
	for _, kind := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		setCondition(&status, corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason}, now)
	}
	for i := range status.ContainerStatuses {
		status.ContainerStatuses[i].Ready = false
	}
	return status
}

// failedStatus ends a pod whose host pod has gone, or will never be made. How its
// containers ended is not known, and they show that as they do on a real node.
func failedStatus(status corev1.PodStatus, reason, message string, now metav1.Time) corev1.PodStatus {
	status = unreadyStatus(status, "PodFailed", now)
	status.Phase, status.Reason, status.Message = corev1.PodFailed, reason, message
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses} {
		for i := range statuses {
			if container := &statuses[i]; container.State.Terminated == nil {
				container.Ready, container.Started = false, new(false)
				container.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
					ExitCode: 137, Reason: "ContainerStatusUnknown", Message: message, FinishedAt: now,
				}}
			}
		}
	}
	return status
}

// lostStatus ends a pod whose host pod has gone. Last is that pod as last seen, or nil.
func lostStatus(config *contract.Link, home, last *corev1.Pod, now metav1.Time) corev1.PodStatus {
	if last != nil && cluster.Finished(last) {
		return mergeStatus(config, home, last, now)
	}
	if home.DeletionTimestamp != nil {
		return failedStatus(home.Status, "", "", now)
	}
	message := "the pod was removed from " + config.Host.Name
	status := failedStatus(home.Status, "LostInHost", message, now)
	setCondition(&status, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "LostInHost", Message: message}, now)
	return status
}

// setCondition dates a transition by when home learns of it, since the host's clock may differ.
func setCondition(status *corev1.PodStatus, wanted corev1.PodCondition, now metav1.Time) {
	wanted.ObservedGeneration, wanted.LastProbeTime, wanted.LastTransitionTime = 0, metav1.Time{}, now
	at := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == wanted.Type })
	if at < 0 {
		status.Conditions = append(status.Conditions, wanted)
		return
	}
	if old := status.Conditions[at]; old.Status == wanted.Status {
		wanted.LastTransitionTime = old.LastTransitionTime
	}
	status.Conditions[at] = wanted
}
