package explain

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// unmet names the first part of a selector that a cluster fails, and what it has instead.
func unmet(s *fleet.Selector, c *fleet.Cluster) (need, detail string) {
	instead := func(key string) string {
		if value, has := c.Labels[key]; has {
			return "has " + key + "=" + value
		}
		return "lacks that label"
	}
	for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		if value, has := c.Labels[key]; !has || value != s.MatchLabels[key] {
			return "with " + key + "=" + s.MatchLabels[key], instead(key)
		}
	}
	for i, r := range s.MatchExpressions {
		if one := (fleet.Selector{MatchExpressions: s.MatchExpressions[i : i+1]}); !one.Matches(c.Name, c.Labels) {
			return "with " + condition(r), instead(r.Key)
		}
	}
	return "named " + some(s.Names), ""
}

func condition(r metav1.LabelSelectorRequirement) string {
	switch r.Operator {
	case metav1.LabelSelectorOpIn:
		return r.Key + " in (" + strings.Join(r.Values, ", ") + ")"
	case metav1.LabelSelectorOpNotIn:
		return r.Key + " not in (" + strings.Join(r.Values, ", ") + ")"
	case metav1.LabelSelectorOpExists:
		return "the label " + r.Key
	default:
		return "no label " + r.Key
	}
}

func podsOf(s *metav1.LabelSelector, others string) string {
	if s == nil || len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
		return "all"
	}
	return "those with " + strings.Join(append(pairs(s.MatchLabels), distinct(s.MatchExpressions, condition)...), " and ") + "; others " + others
}
