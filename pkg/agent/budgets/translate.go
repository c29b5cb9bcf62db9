package budgets

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// copyName keeps a copy apart from the host's own budgets, in a namespace that both use.
func copyName(name string) string { return "exclave-home-" + name }

// hostCopy returns a budget for the link's own pods in the host.
func hostCopy(link string, offload *contract.Offload, budget *policyv1.PodDisruptionBudget, p plan) *policyv1.PodDisruptionBudget {
	selector := budget.Spec.Selector.DeepCopy()
	metav1.AddLabelToSelector(selector, contract.LinkLabel, link)
	spec := policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: new(intstr.FromInt(p.minAvailable))}
	if p.evictUnhealthy {
		spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	}
	return &policyv1.PodDisruptionBudget{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: offload.HostNamespace, Name: copyName(budget.Name),
		Labels: map[string]string{contract.LinkLabel: link, contract.NamespaceLabel: offload.Namespace},
	}}
}

// withReservations returns a home budget with a plan's changes to its status.
func withReservations(budget *policyv1.PodDisruptionBudget, p plan, now metav1.Time) *policyv1.PodDisruptionBudget {
	next := budget.DeepCopy()
	if next.Status.DisruptedPods == nil {
		next.Status.DisruptedPods = map[string]metav1.Time{}
	}
	for _, name := range p.reserve {
		next.Status.DisruptedPods[name] = now
		next.Status.DisruptionsAllowed--
	}
	// The home's controller works out what that frees.
	for _, name := range p.release {
		delete(next.Status.DisruptedPods, name)
	}
	return next
}

func healthy(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && cluster.Holds(pod, corev1.PodReady)
}

// draining reports whether kubectl drain, cluster-autoscaler or Karpenter may be emptying a node.
func draining(node *corev1.Node) bool {
	return node != nil && (node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == "ToBeDeletedByClusterAutoscaler" || taint.Key == "karpenter.sh/disrupted" || taint.Key == "karpenter.sh/disruption"
	}))
}
