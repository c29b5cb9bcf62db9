// Package nodes keeps a link's virtual nodes true to its host: what they can
// give, whether they are Ready, and their Leases. It also makes and removes
// PerNode nodes; the reconciler makes the others.
package nodes

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/exclave-dev/exclave/pkg/internal/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// Group is the host nodes that one virtual node stands for, sorted by name.
type Group struct {
	Name    string
	Members []*corev1.Node
	// gone is true of a PerNode node whose host node has been deleted.
	gone bool
}

// Groups returns a link's virtual nodes. A host node is in every pool that selects it.
func Groups(config *contract.Link, hostNodes []*corev1.Node) []Group {
	counted := selected(config.Nodes.Selector, hostNodes)
	slices.SortFunc(counted, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	var groups []Group
	switch config.Nodes.Mode {
	case contract.NodesAggregate:
		groups = append(groups, Group{Name: contract.AggregateNodeName(config.Host.Name), Members: counted})
	case contract.NodesPool:
		for _, pool := range config.Nodes.Pools {
			groups = append(groups, Group{Name: contract.PoolNodeName(config.Host.Name, pool.Name), Members: selected(pool.Selector, counted)})
		}
	case contract.NodesPerNode:
		for _, node := range counted {
			groups = append(groups, Group{Name: config.PerNodeName(node.Name), Members: []*corev1.Node{node}})
		}
	}
	return groups
}

func selected(selector contract.NodeSelector, nodes []*corev1.Node) []*corev1.Node {
	byLabels, err := metav1.LabelSelectorAsSelector(&selector.LabelSelector)
	if err != nil {
		return nil
	}
	var matches []*corev1.Node
	for _, node := range nodes {
		if (len(selector.Names) == 0 || slices.Contains(selector.Names, node.Name)) && byLabels.Matches(labels.Set(node.Labels)) {
			matches = append(matches, node)
		}
	}
	return matches
}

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
