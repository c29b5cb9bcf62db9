package object

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Ref names an object as Git does.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func (r Ref) String() string { return r.Kind + " " + r.path() }

// Quoted names the object in a message about a file.
func (r Ref) Quoted() string { return fmt.Sprintf("%s %q", r.Kind, r.path()) }

func (r Ref) path() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

// GVK returns the group, version and kind.
func (r Ref) GVK() schema.GroupVersionKind { return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind) }

// GroupOf returns an API version's group, which is "" for the core one.
func GroupOf(apiVersion string) string {
	if group, _, found := strings.Cut(apiVersion, "/"); found {
		return group
	}
	return ""
}

// Is reports whether r is of this group and kind.
func (r Ref) Is(group, kind string) bool { return r.Kind == kind && GroupOf(r.APIVersion) == group }

// Identity stays the same when an object moves to another API version, or
// comes to state the namespace that it had by default.
type Identity struct{ Group, Kind, Namespace, Name string }

// Identity returns r's identity. Whatever a kind's scope, no namespace and "default" name one object.
func (r Ref) Identity() Identity {
	return Identity{GroupOf(r.APIVersion), r.Kind, cmp.Or(r.Namespace, metav1.NamespaceDefault), r.Name}
}

// Compare gives the order of an inventory.
func (a Identity) Compare(b Identity) int {
	return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}
