package netpol

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/object/labelselector"
)

type requirement = metav1.LabelSelectorRequirement

func in(key string, values ...string) requirement {
	return requirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: values}
}

func negated(r requirement) requirement {
	r.Operator = map[metav1.LabelSelectorOperator]metav1.LabelSelectorOperator{
		metav1.LabelSelectorOpIn: metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpNotIn: metav1.LabelSelectorOpIn,
		metav1.LabelSelectorOpExists: metav1.LabelSelectorOpDoesNotExist, metav1.LabelSelectorOpDoesNotExist: metav1.LabelSelectorOpExists,
	}[r.Operator]
	return r
}

func requirements(selector metav1.LabelSelector) []requirement {
	var all []requirement
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, in(key, selector.MatchLabels[key]))
	}
	return append(all, selector.MatchExpressions...)
}

func narrowed(selector metav1.LabelSelector, r requirement) metav1.LabelSelector {
	selector.MatchExpressions = append(slices.Clip(selector.MatchExpressions), r)
	return selector
}

// satisfiable reports whether any labels meet all the requirements.
func satisfiable(all []requirement) bool {
	const unmentioned = "?" // No label has this value.
	for _, one := range all {
		possible := func(value string, has bool) bool {
			return !slices.ContainsFunc(all, func(r requirement) bool { return r.Key == one.Key && !labelselector.Holds(r, value, has) })
		}
		mentioned := func(r requirement) bool {
			return r.Key == one.Key && slices.ContainsFunc(r.Values, func(value string) bool { return possible(value, true) })
		}
		if !possible("", false) && !possible(unmentioned, true) && !slices.ContainsFunc(all, mentioned) {
			return false
		}
	}
	return true
}

func overlap(a, b metav1.LabelSelector) bool {
	return satisfiable(slices.Concat(requirements(a), requirements(b)))
}

// mostPieces bounds how many policies one may be split into.
const mostPieces = 200

// subtract returns selectors that together match what base does and no other does.
// A selector cannot say "or", so it may take several. It returns false if it takes too many.
func subtract(base metav1.LabelSelector, others []metav1.LabelSelector) ([]metav1.LabelSelector, bool) {
	pieces := []metav1.LabelSelector{base}
	// Those that say least take most away, and leave least to split.
	for _, other := range slices.SortedStableFunc(slices.Values(others), func(a, b metav1.LabelSelector) int { return len(requirements(a)) - len(requirements(b)) }) {
		var left []metav1.LabelSelector
		for _, piece := range pieces {
			if !overlap(piece, other) {
				left = append(left, piece)
				continue
			}
			for _, r := range requirements(other) {
				if outside := narrowed(piece, negated(r)); satisfiable(requirements(outside)) {
					left, piece = append(left, outside), narrowed(piece, r)
				}
			}
		}
		if pieces = left; len(pieces) > mostPieces {
			return nil, false
		}
	}
	return pieces, true
}

func labelled(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

func namespacesNamed(names ...string) *metav1.LabelSelector {
	if len(names) == 1 {
		return labelled(corev1.LabelMetadataName, names[0])
	}
	return &metav1.LabelSelector{MatchExpressions: []requirement{in(corev1.LabelMetadataName, names...)}}
}
