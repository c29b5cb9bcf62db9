package labelselector

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/exclave-dev/exclave/test/must"
)

func TestMatchesAsKubernetesDoes(t *testing.T) {
	for _, text := range []string{"", "a=1", "a=", "a in (1,2)", "a notin (1)", "a", "!a", "a=1,b notin (2)"} {
		selector, err := metav1.ParseToLabelSelector(text)
		must.Succeed(t, err)
		reference, err := metav1.LabelSelectorAsSelector(selector)
		must.Succeed(t, err)
		for _, set := range []labels.Set{nil, {"a": ""}, {"a": "1"}, {"a": "3"}, {"a": "1", "b": "2"}} {
			if got := Matches(selector, set); got != reference.Matches(set) {
				t.Errorf("%q on %v: got %t", text, set, got)
			}
		}
	}
}
