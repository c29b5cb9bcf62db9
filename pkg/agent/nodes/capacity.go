package nodes

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// resources returns what a group has or can get, and what is left of that for the link once others
// have what they use. The home scheduler takes off the link's own pods itself.
func resources(config *contract.Link, group Group, used map[string]corev1.ResourceList) (capacity, allocatable corev1.ResourceList) {
	capacity = corev1.ResourceList{corev1.ResourceCPU: {}, corev1.ResourceMemory: {}, corev1.ResourcePods: {}}
	allocatable = maps.Clone(capacity)
	counted := map[string]bool{}
	for _, node := range group.Members {
		if !counts(config, node) {
			continue
		}
		counted[node.Name] = true
		usage.Add(capacity, node.Status.Capacity)
		for name, quantity := range node.Status.Allocatable {
			free := quantity.DeepCopy()
			if free.Sub(used[node.Name][name]); free.Sign() < 0 {
				free = resource.Quantity{}
			}
			usage.AddOne(allocatable, name, free)
		}
	}
	// A node that takes no more pods still holds those that it has, and home still counts them.
	for _, pair := range group.pods {
		if pair.Host.NodeName != "" && !counted[pair.Host.NodeName] && !pair.Home.Finished && config.Nodes.Mode != contract.NodesPerNode {
			held := usage.Of(pair.Home.Decode())
			usage.Add(capacity, held)
			usage.Add(allocatable, held)
		}
	}
	if elastic := config.ElasticOf(group.Name); elastic != nil {
		toCome, more := elastic.Node(), addable(config, group)
		for name, each := range toCome {
			all := each.DeepCopy()
			all.Mul(int64(more))
			toCome[name] = all
		}
		usage.Add(capacity, toCome)
		usage.Add(allocatable, toCome)
	}
	for name, limit := range config.Quota {
		name = usage.Requested(name)
		for _, list := range []corev1.ResourceList{capacity, allocatable} {
			if have, ok := list[name]; ok && have.Cmp(limit) > 0 {
				list[name] = limit
			}
		}
	}
	return capacity, allocatable
}

// counts reports whether a host node adds to its virtual node. A PerNode node shows its host node's taints and conditions instead.
func counts(config *contract.Link, node *corev1.Node) bool {
	return config.Nodes.Mode == contract.NodesPerNode || takesPods(config, node)
}

// takesPods reports whether a pod that may use the virtual node could land on a host node.
func takesPods(config *contract.Link, node *corev1.Node) bool {
	if node.Spec.Unschedulable || !contract.NodeReady(node) {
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
