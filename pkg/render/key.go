package render

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/object"
)

var (
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
	accountKind   = schema.GroupKind{Kind: "ServiceAccount"}
)

// objectKey tells objects apart as a cluster does, whatever their API version.
type objectKey struct {
	schema.GroupKind
	namespace, name string
}

func keyOf(o object.Object) objectKey {
	key := objectKey{schema.FromAPIVersionAndKind(o.APIVersion, o.Kind).GroupKind(), o.Namespace, o.Name}
	switch namespaced, known := builtin().namespaced[key.GroupKind]; {
	case known && namespaced:
		key.namespace = cmp.Or(key.namespace, metav1.NamespaceDefault)
	case known:
		key.namespace = ""
	}
	return key
}

// slot is the same for keys that may be one object. A custom kind's scope is
// unknown here, but with either scope, no namespace and "default" name the same.
func (k objectKey) slot() objectKey {
	k.namespace = cmp.Or(k.namespace, metav1.NamespaceDefault)
	return k
}

func (k objectKey) String() string {
	if k.namespace == "" {
		return fmt.Sprintf("%s %q", k.Kind, k.name)
	}
	return fmt.Sprintf("%s %q", k.Kind, k.namespace+"/"+k.name)
}
