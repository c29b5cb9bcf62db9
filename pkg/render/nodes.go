package render

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// virtualNodes adds a link's Aggregate or Pool nodes. PerNode nodes follow the
// host's, so the agent makes those.
func (r *renderer) virtualNodes(l *link) {
	node := func(name, pool string) *corev1.Node {
		return &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: l.NodeLabels(name, pool)},
			Spec:       corev1.NodeSpec{ProviderID: contract.ProviderID(name), Taints: l.NodeTaints(), Unschedulable: l.Cordoned()},
		}
	}
	switch l.Nodes.Mode {
	case contract.NodesAggregate:
		r.add(node(contract.AggregateNodeName(l.Host.Name), ""))
	case contract.NodesPool:
		for _, pool := range l.Nodes.Pools {
			r.add(node(contract.PoolNodeName(l.Host.Name, pool.Name), pool.Name))
		}
	case contract.NodesPerNode:
	}
}
