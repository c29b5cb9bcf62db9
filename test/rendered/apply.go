package rendered

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/must"
)

// Apply applies objects server-side, Namespaces first, each in the version that the cluster serves.
func Apply(t testing.TB, c client.Client, objects []object.Object) {
	t.Helper()
	namespaces := slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return o.Kind != "Namespace" })
	others := slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return o.Kind == "Namespace" })
	for _, o := range append(namespaces, others...) {
		if err := c.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(served(t, c, o)), client.FieldOwner("exclave"), client.ForceOwnership); err != nil {
			t.Fatalf("applying %s %s: %v", o.Kind, o.Name, err)
		}
	}
}

// Delete deletes the objects of these kinds.
func Delete(t testing.TB, c client.Client, objects []object.Object, kinds ...string) {
	t.Helper()
	for _, o := range objects {
		if !slices.Contains(kinds, o.Kind) {
			continue
		}
		if err := client.IgnoreNotFound(c.Delete(t.Context(), served(t, c, o))); err != nil {
			t.Fatalf("deleting %s %s: %v", o.Kind, o.Name, err)
		}
	}
}

func served(t testing.TB, c client.Client, o object.Object) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	must.Succeed(t, u.UnmarshalJSON(o.JSON))
	mapping, err := c.RESTMapper().RESTMapping(schema.FromAPIVersionAndKind(o.APIVersion, o.Kind).GroupKind())
	must.Succeed(t, err)
	u.SetGroupVersionKind(mapping.GroupVersionKind)
	return u
}
