package render

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
)

// virtualNodes adds a link's Aggregate or Pool nodes. PerNode nodes follow the
// host's, so the agent makes those.
func (r *renderer) virtualNodes(l *link.Link) {
	node := func(name, pool string) *corev1.Node {
		return &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: l.NodeLabels(name, pool)},
			Spec:       corev1.NodeSpec{ProviderID: contract.ProviderID(name), Taints: l.NodeTaints(name), Unschedulable: l.Cordoned()},
		}
	}
	switch l.Nodes.Mode {
	case contract.NodesAggregate:
		r.Add(node(contract.AggregateNodeName(l.Host.Name), ""))
	case contract.NodesPool:
		for _, pool := range l.Nodes.Pools {
			r.Add(node(contract.PoolNodeName(l.Host.Name, pool.Name), pool.Name))
		}
	case contract.NodesPerNode:
	}
}
