package nodes

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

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
	traits := make([]trait, len(members))
	for i, node := range members {
		traits[i] = trait{node: node, taints: hiddenTaints(virtual, node), size: size(node)}
		for _, taint := range traits[i].taints {
			traits[i].taintsText += taint.ToString() + " "
		}
	}
	// A try stops at the first kind too many, since a large host would otherwise be read to its end for each.
	kinds := groupBy(traits, keys, true, limit+1)
	for len(kinds) > limit && len(keys) > 0 {
		keys = keys[:len(keys)/2]
		kinds = groupBy(traits, keys, true, limit+1)
	}
	if len(kinds) > limit {
		kinds = groupBy(traits, nil, false, math.MaxInt)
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

// trait is what tells a host node from others, beside its labels.
type trait struct {
	node             *corev1.Node
	taints           []corev1.Taint
	taintsText, size string
}

// groupBy gives up once it has found enough kinds.
func groupBy(traits []trait, keys []string, bySize bool, enough int) []*kind {
	var kinds []*kind
	var id []byte
	byID := map[string]*kind{}
	for _, t := range traits {
		node := t.node
		id = append(id[:0], t.taintsText...)
		for _, key := range keys {
			// No label has a comma or an equals sign, and one that is empty is not one that is missing.
			id = append(id, ',')
			if value, has := node.Labels[key]; has {
				id = append(append(id, '='), value...)
			}
		}
		if bySize {
			id = append(append(id, ','), t.size...)
		}
		k := byID[string(id)]
		if k == nil {
			k = &kind{NodeKind: contract.NodeKind{Labels: map[string]string{}, Taints: t.taints, Whole: corev1.ResourceList{}}}
			for _, key := range keys {
				if value, has := node.Labels[key]; has {
					k.Labels[key] = value
				}
			}
			byID[string(id)], kinds = k, append(kinds, k)
		}
		if len(kinds) == enough {
			break
		}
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
	exact := []string{strconv.FormatInt(node.Status.Allocatable.Memory().Value()>>30, 10)}
	for name, quantity := range node.Status.Allocatable {
		if name == corev1.ResourceCPU || isDevice(name) {
			exact = append(exact, string(name)+"="+quantity.String())
		}
	}
	slices.Sort(exact)
	return strings.Join(exact, " ")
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
