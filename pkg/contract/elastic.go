package contract

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Elastic says what a host's autoscaler can add behind one virtual node.
type Elastic struct {
	// NodeCapacity is what one new node can give.
	NodeCapacity corev1.ResourceList `json:"nodeCapacity"`
	// MaxNodes counts those that exist too.
	MaxNodes int32 `json:"maxNodes"`
}

// Node returns NodeCapacity, with a kubelet's usual number of pods unless it states one.
func (e *Elastic) Node() corev1.ResourceList {
	node := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(110, resource.DecimalSI)}
	maps.Copy(node, e.NodeCapacity)
	return node
}

// ElasticOf returns what the host can add behind the virtual node of that name, or nil.
func (l *Link) ElasticOf(node string) *Elastic {
	for _, pool := range l.Nodes.Pools {
		if PoolNodeName(l.Host.Name, pool.Name) == node {
			return pool.Elastic
		}
	}
	if node == AggregateNodeName(l.Host.Name) {
		return l.Nodes.Elastic
	}
	return nil
}

// Elastics returns what the host can add behind each of the link's nodes that has any.
func (l *Link) Elastics() []*Elastic {
	all := []*Elastic{l.Nodes.Elastic}
	for _, pool := range l.Nodes.Pools {
		all = append(all, pool.Elastic)
	}
	return slices.DeleteFunc(all, func(e *Elastic) bool { return e == nil })
}

// IsElastic reports whether the link's host may have no nodes until a pod asks for one.
func (l *Link) IsElastic() bool { return len(l.Elastics()) > 0 }

// SelectedLabels returns the labels that any host node behind a virtual node must have, even one that is yet to come.
func (l *Link) SelectedLabels(node string) map[string]string {
	selectors := []NodeSelector{l.Nodes.Selector}
	for _, pool := range l.Nodes.Pools {
		if PoolNodeName(l.Host.Name, pool.Name) == node {
			selectors = append(selectors, pool.Selector)
		}
	}
	labels := map[string]string{}
	for _, selector := range selectors {
		maps.Copy(labels, selector.MatchLabels)
		for _, e := range selector.MatchExpressions {
			if e.Operator == metav1.LabelSelectorOpIn && len(e.Values) == 1 {
				labels[e.Key] = e.Values[0]
			}
		}
	}
	return labels
}
