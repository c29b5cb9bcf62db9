package labelselector

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

func TestOverlapAndIncludesAgreeWithMatching(t *testing.T) {
	key, value := rapid.SampledFrom([]string{"a", "b"}), rapid.SampledFrom([]string{"", "x"})
	requirement := rapid.Custom(func(t *rapid.T) metav1.LabelSelectorRequirement {
		r := metav1.LabelSelectorRequirement{Key: key.Draw(t, "key"), Operator: rapid.SampledFrom([]metav1.LabelSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist"}).Draw(t, "operator")}
		if r.Operator == "In" || r.Operator == "NotIn" {
			r.Values = rapid.SliceOfN(value, 1, 2).Draw(t, "values")
		}
		return r
	})
	selector := rapid.Custom(func(t *rapid.T) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: rapid.MapOfN(key, value, 0, 1).Draw(t, "labels"), MatchExpressions: rapid.SliceOfN(requirement, 0, 2).Draw(t, "expressions")}
	})
	var everyPod []map[string]string
	for _, a := range []string{"absent", "", "x", "y"} {
		for _, b := range []string{"absent", "", "x", "y"} {
			labels := map[string]string{}
			for key, value := range map[string]string{"a": a, "b": b} {
				if value != "absent" {
					labels[key] = value
				}
			}
			everyPod = append(everyPod, labels)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		outer, inner := selector.Draw(t, "outer"), selector.Draw(t, "inner")
		overlap, includes := false, true
		for _, labels := range everyPod {
			if Matches(inner, labels) {
				overlap, includes = overlap || Matches(outer, labels), includes && Matches(outer, labels)
			}
		}
		if Overlap(outer, inner) != overlap || Includes(outer, inner) != includes {
			t.Fatalf("want overlap %v and includes %v", overlap, includes)
		}
	})
}
