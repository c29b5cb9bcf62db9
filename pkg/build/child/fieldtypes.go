package child

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	t := typeAt(o, path)
	return t != nil && (t.Kind() == reflect.String || t == reflect.TypeFor[intstr.IntOrString]())
}

// fieldType is what a field is known to take.
type fieldType int

const (
	unknownField fieldType = iota
	textField
	intOrTextField
	// otherField takes no text: a number, a boolean, a list or a mapping.
	otherField
)

func fieldTypeAt(o object.Object, path []string) fieldType {
	texts := []reflect.Type{reflect.TypeFor[[]byte](), reflect.TypeFor[resource.Quantity](), reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.Duration]()}
	switch t := typeAt(o, path); {
	case len(path) == 1 && (path[0] == "kind" || path[0] == "apiVersion"):
		return textField
	case t == nil && len(path) > 2 && slices.Contains([]string{"labels", "annotations", "matchLabels"}, path[len(path)-2]):
		return textField
	case t == nil:
		return unknownField
	case t.Kind() == reflect.String || slices.Contains(texts, t):
		return textField
	case t == reflect.TypeFor[intstr.IntOrString]():
		return intOrTextField
	default:
		return otherField
	}
}

// typeAt returns the Go type of a field of a built-in kind, or of any kind's metadata. It is nil for others.
func typeAt(o object.Object, path []string) reflect.Type {
	t := scheme.Scheme.AllKnownTypes()[schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)]
	if t == nil {
		t = reflect.TypeFor[metav1.PartialObjectMetadata]()
	}
	for _, key := range path {
		if t == nil {
			break
		}
		t = typeUnder(t, key)
	}
	return t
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
