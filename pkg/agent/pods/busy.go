package pods

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Namespaces returns the home namespaces that have pods on a link, in no order.
// A pod that was refused keeps no link busy.
func Namespaces(l *link.Link, countHost bool) []string {
	var namespaces []string
	busy := map[string]bool{}
	if countHost {
		for _, host := range l.HostPods.By(cluster.ByLink, l.ID) {
			busy[host.HomeNamespace] = true
		}
	}
	for _, home := range l.BoundPods() {
		if !busy[home.Namespace] && !home.Finished && l.Config().Offload(home.Namespace) != nil {
			busy[home.Namespace] = contract.PodCondition(&home.Decode().Status, contract.Offloaded).Status != corev1.ConditionFalse
		}
	}
	for namespace, is := range busy {
		if is {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}
