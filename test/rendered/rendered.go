// Package rendered lets a test render a fleet that it states inline, and put the
// result into a cluster without a reconciler.
package rendered

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/pkg/text"
	"github.com/exclave-dev/exclave/test/must"
)

// Fleet loads a fleet named "test" from CUE that states the rest of it.
func Fleet(t testing.TB, cue string) *fleet.Fleet {
	t.Helper()
	text := "package fleet\nfleet: {metadata: name: \"test\", spec: image: \"example.com/exclave:test\"}\n" + cue
	f, problems := fleet.Load(fstest.MapFS{"clusters/fleet.cue": {Data: []byte(text)}}, "clusters")
	if f == nil {
		t.Fatalf("the fleet is invalid: %v", problems)
	}
	return f
}

// Manifests reads YAML documents as if they were the file manifests.yaml.
func Manifests(t testing.TB, documents string) []object.Object {
	t.Helper()
	var objects []object.Object
	line := 1
	for document := range strings.SplitSeq(documents, "\n---\n") {
		var fields map[string]any
		must.Succeed(t, yaml.Unmarshal([]byte(document), &fields))
		o := Object(t, fields)
		o.Position = text.Position{File: "manifests.yaml", Line: line, Column: 1}
		objects = append(objects, o)
		line += strings.Count(document, "\n") + 2
	}
	return objects
}

// Object encodes a value that states its own apiVersion and kind.
func Object(t testing.TB, value any) object.Object {
	t.Helper()
	var u unstructured.Unstructured
	text, err := json.Marshal(value)
	if err == nil {
		err = u.UnmarshalJSON(text)
	}
	if err == nil {
		text, err = json.Marshal(u.Object)
	}
	must.Succeed(t, err)
	return object.Object{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName(), JSON: text}
}

// Cluster renders a cluster, and fails the test on more than a warning.
func Cluster(t testing.TB, in render.Input, name string) ([]object.Object, fleet.Problems) {
	t.Helper()
	objects, problems := render.Cluster(in, name)
	if problems.HasErrors() {
		t.Fatalf("rendering %s: %v", name, problems)
	}
	return objects, problems
}
