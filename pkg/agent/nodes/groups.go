// Package nodes keeps a link's virtual nodes true to its host: what they can
// give, whether they are Ready, and their Leases. It also makes and removes
// PerNode nodes; the reconciler makes the others.
package nodes

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Group is the host nodes that one virtual node stands for, sorted by name.
type Group struct {
	Name    string
	Members []*corev1.Node
	// gone is true of a PerNode node whose host node has been deleted.
	gone bool
	// pods are those that home has on the virtual node.
	pods []link.Pair
	// stockOutUntil is zero unless the host has lately failed to add a node to the group.
	stockOutUntil time.Time
}

// Groups returns a link's virtual nodes. A host node is in every pool that selects it.
func Groups(config *contract.Link, hostNodes []*corev1.Node) []Group {
	counted := selected(Counted(config), hostNodes)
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

// Counted picks the host nodes that a link may use. PerNode leaves out the host's own virtual nodes unless its
// selector asks for them: they lead on to another cluster, or back home, whose mirrors would be mirrored without end.
// The other modes pass over them for their taint.
func Counted(config *contract.Link) contract.NodeSelector {
	selector := config.Nodes.Selector
	_, byLabel := selector.MatchLabels[contract.HostLabel]
	byExpression := slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == contract.HostLabel })
	if config.Nodes.Mode == contract.NodesPerNode && len(selector.Names) == 0 && !byLabel && !byExpression {
		selector.MatchExpressions = append(slices.Clip(selector.MatchExpressions),
			metav1.LabelSelectorRequirement{Key: contract.HostLabel, Operator: metav1.LabelSelectorOpDoesNotExist})
	}
	return selector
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
