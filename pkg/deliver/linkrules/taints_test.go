package linkrules

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/test/must"
)

func TestANodeKeepsOthersTaints(t *testing.T) {
	node := func(keys ...string) *unstructured.Unstructured {
		var taints []any
		for _, key := range keys {
			taints = append(taints, map[string]any{"key": key, "effect": "NoSchedule"})
		}
		return &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"taints": taints}}}
	}
	shared := Rules{}.SharedFields(schema.GroupKind{Kind: "Node"})
	live, body := node("dropped", "theirs"), node("new")
	live.SetAnnotations(map[string]string{taintsAnnotation: "dropped:NoSchedule"})
	must.Succeed(t, shared.Merge(body, live))
	if got, want := fmt.Sprint(taintsOf(body)), fmt.Sprint(taintsOf(node("new", "theirs"))); got != want {
		t.Errorf("merged %s, want %s", got, want)
	}
	if got, want := fmt.Sprint(shared.TakeOwn(body)), fmt.Sprint(taintsOf(node("new"))); got != want {
		t.Errorf("own %s, want %s", got, want)
	}
}
