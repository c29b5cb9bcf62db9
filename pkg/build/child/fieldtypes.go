package child

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/exclave-dev/exclave/pkg/object"
)

// holdsText reports whether a field is known to take text and no boolean. There,
// kubectl fails on a bare no, which can only have meant that word.
func holdsText(o object.Object, path []string) bool {
	if len(path) > 0 && (path[0] == "kind" || path[0] == "apiVersion") || len(path) == 2 && path[0] == "metadata" {
		return true
	}
	t := scheme.Scheme.AllKnownTypes()[schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)]
	for _, key := range path {
		if t == nil {
			break
		}
		t = typeUnder(t, key)
	}
	return t != nil && (t.Kind() == reflect.String || t == reflect.TypeFor[intstr.IntOrString]())
}

// typeUnder returns the type of a field, entry or item, without its pointer. It is nil if there is none.
func typeUnder(t reflect.Type, key string) reflect.Type {
	if t.Kind() == reflect.Map || t.Kind() == reflect.Slice {
		return withoutPointer(t.Elem())
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			if inner := typeUnder(withoutPointer(field.Type), key); inner != nil {
				return inner
			}
		case name == key && name != "":
			return withoutPointer(field.Type)
		}
	}
	return nil
}

func withoutPointer(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
