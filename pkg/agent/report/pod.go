// Package report says what runs over a link and what waits, from the home's pods and nodes
// alone. The link's stored status, the agent's metrics and package status all count with it.
package report

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// offloaded is the condition that tells whether a home pod has been made in its host.
const offloaded corev1.PodConditionType = contract.KeyPrefix + "Offloaded"

// Pod is all that a report needs of a home pod. It is small enough to keep for every pod.
type Pod struct {
	contract.PodReport
	Ready bool `json:"ready"`
	// InHost is true once it has been made in a host. From then until it ends, its Requests count against the quota.
	InHost bool `json:"inHost"`
	// Requests is by contract.QuotaResource, and empty for a pod that has finished.
	Requests corev1.ResourceList `json:"requests,omitempty"`

	// These say which links a pod that has no node may use. Any of them may be empty.
	steered                bool
	servedBy, host, policy string
}

// PodOf describes any pod of a home. Scope.Has tells whether it is a link's.
func PodOf(pod *corev1.Pod) Pod {
	p := Pod{
		PodReport: contract.PodReport{
			Namespace: pod.Namespace, Name: pod.Name, State: stateOf(pod), Since: pod.CreationTimestamp.UTC(),
			Node: pod.Spec.NodeName, HostNode: pod.Annotations[contract.HostNodeAnnotation],
		},
		Ready:    condition(pod, corev1.PodReady).Status == corev1.ConditionTrue,
		InHost:   inHost(pod),
		steered:  slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == contract.VirtualTaint }),
		servedBy: pod.Labels[contract.ServedByLabel],
		host:     pod.Spec.NodeSelector[contract.HostLabel],
		policy:   requiredPolicy(pod),
	}
	if started := pod.Status.StartTime; started != nil && (p.State == contract.PodRunning || p.State == contract.PodFinished) {
		p.Since = started.UTC()
	}
	if p.InHost {
		p.host = cmp.Or(pod.Annotations[contract.HostAnnotation], p.host)
	}
	if p.State != contract.PodFinished {
		p.Requests = requested(pod)
	}
	p.Reason, p.Message, p.Advice = explain(pod, p.State)
	return p
}

func stateOf(pod *corev1.Pod) contract.PodState {
	switch phase := pod.Status.Phase; {
	case phase == corev1.PodSucceeded, phase == corev1.PodFailed:
		return contract.PodFinished
	case phase == corev1.PodRunning:
		return contract.PodRunning
	case pod.Spec.NodeName == "" && !inHost(pod):
		return contract.PodUnplaced
	}
	return contract.PodWaiting
}

func inHost(pod *corev1.Pod) bool {
	return condition(pod, offloaded).Status == corev1.ConditionTrue
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// requested counts a pod as a quota does.
func requested(pod *corev1.Pod) corev1.ResourceList {
	list := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	for name, limit := range resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}) {
		list["limits."+name] = limit
	}
	list[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return list
}

// requiredPolicy returns the contract.PolicyLabel that steering made a pod ask for.
func requiredPolicy(pod *corev1.Pod) string {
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

// Scope says which of a home's pods are one link's.
type Scope struct {
	ID, Host string
	// Nodes names the link's virtual nodes, and Namespaces its home namespaces. Both are sorted.
	Nodes, Namespaces []string
	// Policies names the OffloadPolicies whose pods may cross it.
	Policies []string
}

// Has is true of a pod on one of the link's nodes or in its host, and of one with no host yet that it could take.
func (s Scope) Has(pod Pod) bool {
	switch {
	case pod.Node != "":
		_, has := slices.BinarySearch(s.Nodes, pod.Node)
		return has
	case !pod.steered:
		return false
	case pod.servedBy != "":
		return pod.servedBy == s.ID
	case pod.host != "":
		return pod.host == s.Host
	case pod.policy != "":
		return slices.ContainsFunc(s.Policies, func(name string) bool { return contract.PolicyLabel(name) == pod.policy })
	}
	_, has := slices.BinarySearch(s.Namespaces, pod.Namespace)
	return has
}
