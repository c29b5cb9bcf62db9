// Package links does the reconciler's part in a link's life: it issues the
// first credentials, keeps a link that has left Git until its pods have gone,
// sweeps up after it, frees the pods of a Lost host, and reads how each link stands.
package links

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object"
)

// leavingAnnotation is on an object that Git no longer has, and says what it waits for.
const leavingAnnotation = "exclave.dev/leaving"

// marks is what an object's labels say of its link. A user's manifest has none.
type marks struct {
	link, namespace string
	shared, config  bool
	leaving         scope
}

func marksOf(o object.Object) marks {
	if !o.Generated {
		return marks{}
	}
	var obj metav1.PartialObjectMetadata
	if json.Unmarshal(o.JSON, &obj) != nil {
		return marks{}
	}
	_, shared := obj.Labels[contract.SharedLabel]
	return marks{
		link: obj.Labels[contract.LinkLabel], namespace: obj.Labels[contract.NamespaceLabel], shared: shared,
		config:  o.Kind == "ConfigMap" && obj.Labels[contract.ConfigLabel] == contract.LinkConfig,
		leaving: scope(obj.Annotations[leavingAnnotation]),
	}
}

func configOf(o object.Object) (contract.Link, bool) {
	if o.Kind != "ConfigMap" || !marksOf(o).config {
		return contract.Link{}, false
	}
	var stored struct {
		Data map[string]string `json:"data"`
	}
	var config contract.Link
	ok := json.Unmarshal(o.JSON, &stored) == nil && json.Unmarshal([]byte(stored.Data[contract.LinkKey]), &config) == nil
	return config, ok
}

// Configs returns the links whose agent's config is among the objects.
func Configs(objects []object.Object) []contract.Link {
	var configs []contract.Link
	for _, o := range objects {
		if config, ok := configOf(o); ok {
			configs = append(configs, config)
		}
	}
	return configs
}

// Graft returns base with the chosen links' objects replaced by those in from.
func Graft(base, from []object.Object, chosen func(linkID string) bool) []object.Object {
	ofChosen := func(o object.Object) bool { id := marksOf(o).link; return id != "" && chosen(id) }
	grafted := slices.DeleteFunc(slices.Clone(base), ofChosen)
	for _, o := range from {
		if ofChosen(o) {
			grafted = append(grafted, o)
		}
	}
	return grafted
}

// IDs returns the links that some objects belong to.
func IDs(objects []object.Object) map[string]bool {
	ids := map[string]bool{}
	for _, o := range objects {
		if id := marksOf(o).link; id != "" {
			ids[id] = true
		}
	}
	return ids
}

// IsBareNamespace reports whether some objects have a generated Namespace of a name that belongs to no link.
func IsBareNamespace(objects []object.Object, name string) bool {
	return slices.ContainsFunc(objects, func(o object.Object) bool {
		return o.Generated && o.Kind == "Namespace" && o.Name == name && marksOf(o).link == ""
	})
}
