package nodes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// These keep a Room small, however many nodes its host has.
const (
	mostKinds       = 16
	mostShapes      = 64
	mostLabels      = 24
	mostLabelValues = 8
	mostPriorities  = 16
)

// kind is a contract.NodeKind with each of its nodes.
type kind struct {
	contract.NodeKind
	nodes []*corev1.Node
	free  []corev1.ResourceList
}

// classify sorts host nodes into at most limit kinds. Where there would be more, it stops telling
// them apart by labels, then by size, and at last leaves out the rarest.
func classify(virtual *corev1.Node, members []*corev1.Node, limit int) []*kind {
	keys := tellingLabels(virtual, members)
	kinds := groupBy(virtual, members, keys, true)
	for len(kinds) > limit && len(keys) > 0 {
		keys = keys[:len(keys)/2]
		kinds = groupBy(virtual, members, keys, true)
	}
	if len(kinds) > limit {
		kinds = groupBy(virtual, members, nil, false)
	}
	if len(kinds) > limit {
		slices.SortStableFunc(kinds, func(a, b *kind) int { return cmp.Compare(len(b.nodes), len(a.nodes)) })
	}
	return kinds[:min(len(kinds), limit)]
}

// tellingLabels returns the keys of host nodes' labels that a virtual node lacks, those with the fewest values first.
func tellingLabels(virtual *corev1.Node, members []*corev1.Node) []string {
	values := map[string][]string{}
	for _, node := range members {
		for key, value := range node.Labels {
			if _, shown := virtual.Labels[key]; !shown && len(values[key]) <= mostLabelValues && !slices.Contains(values[key], value) {
				values[key] = append(values[key], value)
			}
		}
	}
	maps.DeleteFunc(values, func(_ string, seen []string) bool { return len(seen) > mostLabelValues })
	keys := slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(values[a]), len(values[b])), strings.Compare(a, b))
	})
	return keys[:min(len(keys), mostLabels)]
}

func groupBy(virtual *corev1.Node, members []*corev1.Node, keys []string, bySize bool) []*kind {
	var kinds []*kind
	byID := map[string]*kind{}
	for _, node := range members {
		labels := map[string]string{}
		for _, key := range keys {
			if value, has := node.Labels[key]; has {
				labels[key] = value
			}
		}
		taints := hiddenTaints(virtual, node)
		id := fmt.Sprint(labels, taints)
		if bySize {
			id += size(node)
		}
		if byID[id] == nil {
			byID[id] = &kind{NodeKind: contract.NodeKind{Labels: labels, Taints: taints, Whole: corev1.ResourceList{}}}
			kinds = append(kinds, byID[id])
		}
		k := byID[id]
		k.nodes = append(k.nodes, node)
		for name, quantity := range node.Status.Allocatable {
			if quantity.Cmp(k.Whole[name]) > 0 {
				k.Whole[name] = quantity
			}
		}
	}
	return kinds
}

// size is the same for machines of one type, whose memory and disks differ by a little.
func size(node *corev1.Node) string {
	exact := maps.Clone(node.Status.Allocatable)
	maps.DeleteFunc(exact, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return name != corev1.ResourceCPU && !isDevice(name)
	})
	return fmt.Sprint(amountsText(exact), node.Status.Allocatable.Memory().Value()>>30)
}

// hiddenTaints returns a host node's taints that keep pods off and that home cannot see.
func hiddenTaints(virtual, node *corev1.Node) []corev1.Taint {
	var hidden []corev1.Taint
	for _, taint := range node.Spec.Taints {
		shown := slices.ContainsFunc(virtual.Spec.Taints, func(own corev1.Taint) bool { return own.MatchTaint(&taint) && own.Value == taint.Value })
		if !shown && taint.Effect != corev1.TaintEffectPreferNoSchedule && !strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
			hidden = append(hidden, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	return hidden
}
