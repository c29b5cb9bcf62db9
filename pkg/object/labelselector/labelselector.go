// Package labelselector matches labels against a selector as it is written. Unlike
// apimachinery's, it needs no conversion first, which validates and allocates for each match.
package labelselector

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Matches reports whether labels meet all of a selector. An empty selector matches any.
func Matches(selector *metav1.LabelSelector, labels map[string]string) bool {
	for key, want := range selector.MatchLabels {
		if value, has := labels[key]; !has || value != want {
			return false
		}
	}
	return !slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
		value, has := labels[r.Key]
		return !Holds(r, value, has)
	})
}

// Holds reports whether a requirement is met by its key's value, or if has is false by the lack of one.
func Holds(r metav1.LabelSelectorRequirement, value string, has bool) bool {
	switch r.Operator {
	case metav1.LabelSelectorOpIn:
		return has && slices.Contains(r.Values, value)
	case metav1.LabelSelectorOpNotIn:
		return !has || !slices.Contains(r.Values, value)
	case metav1.LabelSelectorOpExists:
		return has
	case metav1.LabelSelectorOpDoesNotExist:
		return !has
	}
	return false
}
