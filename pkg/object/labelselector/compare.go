package labelselector

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Requirements returns all the conditions of a selector. A nil one has none.
func Requirements(selector *metav1.LabelSelector) []metav1.LabelSelectorRequirement {
	if selector == nil {
		return nil
	}
	var all []metav1.LabelSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	return append(all, selector.MatchExpressions...)
}

// Overlap reports whether some labels match both selectors. A nil selector matches any.
func Overlap(a, b *metav1.LabelSelector) bool {
	return satisfiable(append(Requirements(a), Requirements(b)...))
}

// Includes reports whether outer matches all that inner does. A nil selector matches any.
func Includes(outer, inner *metav1.LabelSelector) bool {
	opposite := map[metav1.LabelSelectorOperator]metav1.LabelSelectorOperator{
		metav1.LabelSelectorOpIn: metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpNotIn: metav1.LabelSelectorOpIn,
		metav1.LabelSelectorOpExists: metav1.LabelSelectorOpDoesNotExist, metav1.LabelSelectorOpDoesNotExist: metav1.LabelSelectorOpExists,
	}
	for _, r := range Requirements(outer) {
		r.Operator = opposite[r.Operator]
		if satisfiable(append(Requirements(inner), r)) {
			return false
		}
	}
	return true
}

// satisfiable tries, for each key, its absence, every value that is named, and one that cannot be.
func satisfiable(all []metav1.LabelSelectorRequirement) bool {
	byKey := map[string][]metav1.LabelSelectorRequirement{}
	for _, r := range all {
		byKey[r.Key] = append(byKey[r.Key], r)
	}
	for _, requirements := range byKey {
		meets := func(value string, has bool) bool {
			return !slices.ContainsFunc(requirements, func(r metav1.LabelSelectorRequirement) bool { return !Holds(r, value, has) })
		}
		values := []string{"any other value"}
		for _, r := range requirements {
			values = append(values, r.Values...)
		}
		if !meets("", false) && !slices.ContainsFunc(values, func(value string) bool { return meets(value, true) }) {
			return false
		}
	}
	return true
}
