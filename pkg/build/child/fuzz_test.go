package child

import (
	"encoding/json"
	"testing"

	"github.com/exclave-dev/exclave/pkg/build/files"
)

func FuzzManifests(f *testing.F) {
	f.Add([]byte("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels: &l {a: 1.10}\n  annotations: {<<: *l}\ndata: {b: true}"))
	f.Add([]byte("kind: List\nitems: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {template: {metadata: {labels: [1]}}}}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, o := range parseManifests("a.yaml", data).Objects {
			if !json.Valid(o.JSON) || o.APIVersion == "" || o.Kind == "" || o.Name == "" {
				t.Errorf("accepted %+v", o)
			}
		}
	})
}

func FuzzKustomization(f *testing.F) {
	checkout, err := files.Open("../../../examples/mlops/apps")
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte("resources: [rbac.yaml, git@host:a/b]\npatches: [{path: rbac.yaml}, {patch: '- op: add'}]\nsecretGenerator: [{files: [k=rbac.yaml], envs: [..]}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		in := newInspector(files.NewRecorder(checkout), "pipelines/kustomization.yaml", newChartSet(files.NewRecorder(checkout), ChartInput{}, ""), openMemo(nil, 0))
		if _, err := in.inspect(in.top, data); (err != nil) != in.problems.HasErrors() {
			t.Errorf("error %v beside problems %v", err, in.problems)
		}
	})
}
