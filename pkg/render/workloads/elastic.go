package workloads

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
)

// avoidElasticNodes has a pod prefer any node that the host's autoscaler would not otherwise remove.
func avoidElasticNodes(affinity *corev1.Affinity, l *link.Link) {
	nodes := []string{contract.AggregateNodeName(l.Host.Name)}
	for _, pool := range l.Nodes.Pools {
		nodes = append(nodes, contract.PoolNodeName(l.Host.Name, pool.Name))
	}
	var preferred []corev1.PreferredSchedulingTerm
	for _, node := range slices.DeleteFunc(nodes, func(node string) bool { return l.ElasticOf(node) == nil }) {
		labels := l.SelectedLabels(node)
		for _, key := range slices.Sorted(maps.Keys(labels)) {
			preferred = append(preferred, corev1.PreferredSchedulingTerm{Weight: 100, Preference: corev1.NodeSelectorTerm{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpNotIn, Values: []string{labels[key]}}},
			}})
		}
	}
	// Keeping replicas apart would weigh as much, and send the second to an elastic node.
	if len(preferred) > 0 {
		affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution, affinity.PodAntiAffinity = preferred, nil
	}
}
