package output

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Encode turns a typed object into a generated Object with the fleet's label.
func Encode(obj runtime.Object, fleetName string) object.Object {
	kinds, _, err := scheme.Scheme.ObjectKinds(obj)
	must(err)
	// The round trip sorts the keys, and starts far sooner than apimachinery's converter.
	text, err := json.Marshal(obj)
	must(err)
	var fields map[string]any
	must(json.Unmarshal(text, &fields))
	delete(fields, "status")
	u := unstructured.Unstructured{Object: fields}
	u.SetGroupVersionKind(kinds[0])
	must(unstructured.SetNestedField(fields, fleetName, "metadata", "labels", contract.FleetLabel))
	text, err = json.Marshal(fields)
	must(err)
	return object.Object{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName(), Generated: true, JSON: text}
}

// must stops on an error that no input can cause, only a mistake in this package.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// WithLabels returns a copy of an encoded object with more labels. It decodes
// the metadata alone: the rest may be megabytes, and is copied as it is.
func WithLabels(object json.RawMessage, more map[string]string) (json.RawMessage, error) {
	return withMetadata(object, "labels", more)
}

// WithAnnotations does the same for annotations.
func WithAnnotations(object json.RawMessage, more map[string]string) (json.RawMessage, error) {
	return withMetadata(object, "annotations", more)
}

func withMetadata(object json.RawMessage, field string, more map[string]string) (json.RawMessage, error) {
	found := gjson.GetBytes(object, "metadata")
	var metadata map[string]json.RawMessage
	if !found.IsObject() || json.Unmarshal([]byte(found.Raw), &metadata) != nil {
		return nil, errors.New("metadata must be a mapping")
	}
	var entries map[string]string
	if text, has := metadata[field]; has && json.Unmarshal(text, &entries) != nil {
		return nil, errors.New("metadata." + field + " must map keys to text; put quotes round numbers, true and false")
	}
	if entries == nil {
		entries = make(map[string]string, len(more))
	}
	maps.Copy(entries, more)

	encoded, err := json.Marshal(entries)
	if err != nil {
		return nil, err
	}
	metadata[field] = encoded
	text, err := json.Marshal(metadata)
	return slices.Concat(object[:found.Index], text, object[found.Index+len(found.Raw):]), err
}
