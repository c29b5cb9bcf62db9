// Package report says what runs over a link and what waits, from the home's pods and nodes
// alone. The link's stored status, the agent's metrics and package status all count with it.
package report

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Pod is all that a report needs of a home pod. It is small enough to keep for every pod.
type Pod struct {
	contract.PodReport
	Ready bool `json:"ready"`
	// InHost is true once it has been made in a host. From then until it ends, its Requests count against the quota.
	InHost bool `json:"inHost"`
	// Requests is zero for a pod that has finished.
	Requests Requests `json:"requests,omitzero"`

	// quotes is as a cause's.
	quotes bool
	// These say which links a pod that has no node may use. Any of them may be empty.
	steered                 bool
	link, host, policyLabel string
}

// PodOf describes any pod of a home. Scope.Has tells whether it is a link's.
func PodOf(pod *corev1.Pod) Pod {
	p := Pod{
		PodReport: contract.PodReport{Namespace: pod.Namespace, Name: pod.Name, State: stateOf(pod), Since: pod.CreationTimestamp.UTC(), Node: pod.Spec.NodeName},
		Ready:     contract.PodCondition(&pod.Status, corev1.PodReady).Status == corev1.ConditionTrue,
		InHost:    inHost(pod),
	}
	if started := pod.Status.StartTime; started != nil && (p.State == contract.PodRunning || p.State == contract.PodFinished) {
		p.Since = started.UTC()
	}
	if p.State != contract.PodFinished {
		p.Requests = requestsOf(pod)
	}
	// Until the agent has written them, the annotations may be those of a pod that this one was copied from.
	if made(pod) {
		p.host, p.HostNode = pod.Annotations[contract.HostAnnotation], pod.Annotations[contract.HostNodeAnnotation]
	}
	if p.Node == "" {
		p.steered = slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == contract.VirtualTaint })
		p.link, p.host, p.policyLabel = pod.Labels[contract.ServedByLabel], cmp.Or(p.host, pod.Spec.NodeSelector[contract.HostLabel]), policyLabel(pod)
	}
	if contract.SentFor(pod) != "" {
		p.link = pod.Labels[contract.SentToLabel]
	}
	why := explain(pod, p.State)
	p.Reason, p.Message, p.Advice, p.quotes = why.reason, why.message, why.advice, why.quotes
	return p
}

func stateOf(pod *corev1.Pod) contract.PodState {
	switch phase := pod.Status.Phase; {
	case phase == corev1.PodSucceeded, phase == corev1.PodFailed:
		return contract.PodFinished
	case phase == corev1.PodRunning:
		return contract.PodRunning
	case pod.Spec.NodeName != "", made(pod), contract.SentFor(pod) != "":
		return contract.PodWaiting
	// Such a pod has one host, and is bound only once that has scheduled it.
	case contract.ForHostScheduler(pod.Spec.SchedulerName) && len(pod.Spec.SchedulingGates) == 0:
		return contract.PodWaiting
	}
	return contract.PodUnplaced
}

func made(pod *corev1.Pod) bool {
	return contract.PodCondition(&pod.Status, contract.Offloaded).Status == corev1.ConditionTrue
}

// inHost is also true of a pod that the placer tries in a host before it is bound.
func inHost(pod *corev1.Pod) bool {
	if contract.SentFor(pod) == "" {
		return made(pod)
	}
	return contract.PodCondition(&pod.Status, contract.Offloaded).Reason == WaitingInHost || contract.AssignmentOf(pod).State != contract.Sent
}

// policyLabel returns the contract.PolicyLabel of the nodes that a pod is steered to.
func policyLabel(pod *corev1.Pod) string {
	if policy := pod.Labels[contract.PlacedByLabel]; policy != "" {
		return contract.PolicyLabelPrefix + policy
	}
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return ""
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, requirement := range term.MatchExpressions {
			if strings.HasPrefix(requirement.Key, contract.PolicyLabelPrefix) {
				return requirement.Key
			}
		}
	}
	return ""
}
