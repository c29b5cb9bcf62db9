package nodes

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/internal/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// usedByOthers sums, for each host node, the requests of the pods that are not
// the link's. The home scheduler counts the link's own.
func usedByOthers(linkID string, pods []*cluster.Pod) map[string]corev1.ResourceList {
	one := *resource.NewQuantity(1, resource.DecimalSI)
	used := map[string]corev1.ResourceList{}
	for _, pod := range pods {
		if pod.Link == linkID || pod.Finished || pod.NodeName == "" {
			continue
		}
		if used[pod.NodeName] == nil {
			used[pod.NodeName] = corev1.ResourceList{}
		}
		add(used[pod.NodeName], corev1.ResourcePods, one)
		for _, request := range pod.Requests {
			add(used[pod.NodeName], request.Name, request.Quantity)
		}
	}
	return used
}

// resources returns what a group has, and what is left of that for the link.
func resources(config *contract.Link, group Group, used map[string]corev1.ResourceList) (capacity, allocatable corev1.ResourceList) {
	capacity = corev1.ResourceList{corev1.ResourceCPU: {}, corev1.ResourceMemory: {}, corev1.ResourcePods: {}}
	allocatable = maps.Clone(capacity)
	for _, node := range group.Members {
		// A PerNode node shows its host node's taints and conditions instead.
		if config.Nodes.Mode != contract.NodesPerNode && !takesPods(config, node) {
			continue
		}
		for name, quantity := range node.Status.Capacity {
			add(capacity, name, quantity)
		}
		for name, quantity := range node.Status.Allocatable {
			free := quantity.DeepCopy()
			if free.Sub(used[node.Name][name]); free.Sign() < 0 {
				free = resource.Quantity{}
			}
			add(allocatable, name, free)
		}
	}
	for name, limit := range config.Quota {
		name = corev1.ResourceName(strings.TrimPrefix(strings.TrimPrefix(string(name), "requests."), "count/"))
		for _, list := range []corev1.ResourceList{capacity, allocatable} {
			if have, ok := list[name]; ok && have.Cmp(limit) > 0 {
				list[name] = limit
			}
		}
	}
	return capacity, allocatable
}

// takesPods reports whether a pod that may use the virtual node could land on a host node.
func takesPods(config *contract.Link, node *corev1.Node) bool {
	if node.Spec.Unschedulable || condition(node, corev1.NodeReady).Status != corev1.ConditionTrue {
		return false
	}
	for _, taint := range node.Spec.Taints {
		// By convention, pods that ask for a device tolerate a taint of its name.
		_, device := node.Status.Allocatable[corev1.ResourceName(taint.Key)]
		shown := slices.ContainsFunc(config.Nodes.Taints, func(own corev1.Taint) bool { return own.Key == taint.Key })
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && taint.Key != corev1.TaintNodeNotReady && !device && !shown {
			return false
		}
	}
	return true
}

func add(list corev1.ResourceList, name corev1.ResourceName, quantity resource.Quantity) {
	sum := list[name].DeepCopy()
	sum.Add(quantity)
	list[name] = sum
}
