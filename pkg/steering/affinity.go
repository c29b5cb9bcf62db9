package steering

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

type (
	// choice describes one kind of node that a pod may use.
	choice []corev1.NodeSelectorRequirement
	// choices holds all the kinds.
	choices []choice
)

func atHome() choice {
	return choice{{Key: contract.HostLabel, Operator: corev1.NodeSelectorOpDoesNotExist}}
}

// choicesOf returns where a rule's pods may run. A daemon has no use for a node that stands for many.
func choicesOf(rule *contract.SteeringRule, daemon bool) choices {
	inHosts := choice{{Key: contract.PolicyLabel(rule.Policy), Operator: corev1.NodeSelectorOpExists}}
	if daemon {
		inHosts = append(inHosts, corev1.NodeSelectorRequirement{
			Key: contract.ModeLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{string(contract.NodesPerNode)},
		})
	}
	if rule.Placement == contract.HostsOnly {
		return choices{inHosts}
	}
	return choices{inHosts, atHome()}
}

// settles reports whether a term needs no more: it has made one of the choices,
// or it is empty and so matches no node.
func (cs choices) settles(term corev1.NodeSelectorTerm) bool {
	lacks := func(want corev1.NodeSelectorRequirement) bool {
		return !slices.ContainsFunc(term.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool {
			return e.Key == want.Key && e.Operator == want.Operator && slices.Equal(e.Values, want.Values)
		})
	}
	return len(term.MatchExpressions)+len(term.MatchFields) == 0 ||
		slices.ContainsFunc(cs, func(c choice) bool { return !slices.ContainsFunc(c, lacks) })
}

// require limits a pod to the choices. Terms are alternatives, so each of the
// pod's own is repeated with each choice.
func require(spec *corev1.PodSpec, cs choices) {
	affinity := nodeAffinity(spec)
	var own, terms []corev1.NodeSelectorTerm
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		own = required.NodeSelectorTerms
	}
	open := slices.DeleteFunc(slices.Clone(own), cs.settles)
	if len(own) == 0 {
		open = []corev1.NodeSelectorTerm{{}}
	}
	for _, term := range own {
		if cs.settles(term) {
			terms = append(terms, term)
		}
	}
	for _, c := range cs {
		for _, term := range open {
			term.MatchExpressions = slices.Concat(term.MatchExpressions, c)
			terms = append(terms, term)
		}
	}
	affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: terms}
}

func homePreference() corev1.PreferredSchedulingTerm {
	return corev1.PreferredSchedulingTerm{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: atHome()}}
}

func preferHome(spec *corev1.PodSpec) {
	preferred := &nodeAffinity(spec).PreferredDuringSchedulingIgnoredDuringExecution
	if !slices.ContainsFunc(*preferred, func(p corev1.PreferredSchedulingTerm) bool {
		return slices.ContainsFunc(p.Preference.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool {
			return e.Key == contract.HostLabel && e.Operator == corev1.NodeSelectorOpDoesNotExist
		})
	}) {
		*preferred = append(*preferred, homePreference())
	}
}

// keepTogether sends a pod to the host of the pods that share its label. The
// scheduler lets the first of them go to any, because it matches itself.
func keepTogether(spec *corev1.PodSpec, key, value string) {
	spec.Affinity.PodAffinity = cmp.Or(spec.Affinity.PodAffinity, &corev1.PodAffinity{})
	required := &spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if !slices.ContainsFunc(*required, func(t corev1.PodAffinityTerm) bool {
		if t.TopologyKey != contract.HostLabel || t.LabelSelector == nil {
			return false
		}
		_, has := t.LabelSelector.MatchLabels[key]
		return has
	}) {
		*required = append(*required, corev1.PodAffinityTerm{
			TopologyKey:   contract.HostLabel,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{key: value}},
		})
	}
}

func nodeAffinity(spec *corev1.PodSpec) *corev1.NodeAffinity {
	spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
	spec.Affinity.NodeAffinity = cmp.Or(spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	return spec.Affinity.NodeAffinity
}
