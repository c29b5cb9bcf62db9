package render

import (
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
)

// priorityClass gives a host the class of the pods whose own it does not lend.
func (r *renderer) priorityClass(links []*link.Link) {
	if len(link.WithHost(links, r.Cluster.Name)) > 0 {
		r.Add(&schedulingv1.PriorityClass{
			ObjectMeta:       link.SharedMeta("", contract.UnlentPriorityClass),
			PreemptionPolicy: new(corev1.PreemptNever),
			Description:      "For offloaded pods whose own class is not in hosting.priorityClasses.",
		})
	}
}
