package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// placeAmongPods keeps those of a pod's affinities and spread constraints that
// are still open. Once home has chosen a node, that leaves only the choice among
// the host nodes behind it.
func placeAmongPods(in Input, host *corev1.Pod) error {
	wholeHost := target{node: corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: in.Link.NodeLabels("", "")}}}
	open := func(topologyKey string) bool {
		if in.Node != nil {
			// Home cannot judge a key that the virtual node lacks, such as the zone of a host that spans several.
			_, judged := in.Node.Labels[topologyKey]
			return in.Link.Nodes.Mode != contract.NodesPerNode && (topologyKey == corev1.LabelHostname || !judged && !wholeHost.virtual(topologyKey))
		}
		return !wholeHost.virtual(topologyKey)
	}
	var refusal error
	keep := func(term *corev1.PodAffinityTerm, required bool) bool {
		kept := open(term.TopologyKey) && mapNamespaces(in, term)
		if !kept && required && open(term.TopologyKey) && in.Node == nil {
			refusal = link.Refuse("Unsupported", "a pod affinity or anti-affinity picks namespaces that %s cannot tell apart; list offloaded ones under namespaces", in.Link.Host.Name)
		}
		return kept
	}
	filter := func(required *[]corev1.PodAffinityTerm, preferred *[]corev1.WeightedPodAffinityTerm) bool {
		allRequired, allPreferred := *required, *preferred
		*required, *preferred = nil, nil
		for _, term := range allRequired {
			if keep(&term, true) {
				*required = append(*required, term)
			}
		}
		for _, term := range allPreferred {
			if keep(&term.PodAffinityTerm, false) {
				*preferred = append(*preferred, term)
			}
		}
		return len(*required)+len(*preferred) > 0
	}

	affinity := host.Spec.Affinity
	if a := affinity.PodAffinity; a != nil && !filter(&a.RequiredDuringSchedulingIgnoredDuringExecution, &a.PreferredDuringSchedulingIgnoredDuringExecution) {
		affinity.PodAffinity = nil
	}
	if a := affinity.PodAntiAffinity; a != nil {
		for _, term := range a.RequiredDuringSchedulingIgnoredDuringExecution {
			if in.Node == nil && !open(term.TopologyKey) {
				return link.Refuse("Unsupported", "a pod anti-affinity is over %s, which the nodes of %s do not have; use one of their own labels", term.TopologyKey, in.Link.Host.Name)
			}
		}
		if !filter(&a.RequiredDuringSchedulingIgnoredDuringExecution, &a.PreferredDuringSchedulingIgnoredDuringExecution) {
			affinity.PodAntiAffinity = nil
		}
	}
	if *affinity == (corev1.Affinity{}) {
		host.Spec.Affinity = nil
	}
	host.Spec.TopologySpreadConstraints = slices.DeleteFunc(host.Spec.TopologySpreadConstraints,
		func(c corev1.TopologySpreadConstraint) bool { return !open(c.TopologyKey) })
	for i := range host.Spec.TopologySpreadConstraints {
		mergeLabelKeys(in.Home, &host.Spec.TopologySpreadConstraints[i])
	}
	return refusal
}

// mapNamespaces confines a term to the link's own namespaces, and reports whether it can.
func mapNamespaces(in Input, term *corev1.PodAffinityTerm) bool {
	// Home has merged these into the selector, and the host would refuse them twice.
	term.MatchLabelKeys, term.MismatchLabelKeys = nil, nil
	selector, named := term.NamespaceSelector, term.Namespaces
	if selector == nil && len(named) == 0 {
		return true
	}
	if selector != nil && selector.Size() > 0 {
		return false
	}
	term.NamespaceSelector, term.Namespaces = nil, nil
	for _, offload := range in.Link.Offloads {
		if selector != nil || slices.Contains(named, offload.Namespace) {
			term.Namespaces = append(term.Namespaces, offload.HostNamespace)
		}
	}
	return len(term.Namespaces) > 0
}

// mergeLabelKeys finishes what only newer homes do, so that any host reads a constraint alike.
func mergeLabelKeys(home *corev1.Pod, constraint *corev1.TopologySpreadConstraint) {
	for _, key := range constraint.MatchLabelKeys {
		selector := constraint.LabelSelector
		value, ok := home.Labels[key]
		if ok && selector != nil && !slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key }) {
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
		}
	}
	constraint.MatchLabelKeys = nil
}
