package build

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
)

func TestRealManifestsEqualKustomizeBuild(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"kube-prometheus", "podinfo/kustomize"} {
		t.Run(name, func(t *testing.T) {
			sample, dir := filepath.Join("../../../shared/real", name), repositoryOf(t, nil)
			if _, err := os.Stat(sample); err != nil {
				t.Skip("no sample at", sample)
			}
			if err := os.CopyFS(filepath.Join(dir, "app"), os.DirFS(sample)); err != nil {
				t.Fatal(err)
			}
			built, err := exec.CommandContext(t.Context(), lab.Tool(t, "kustomize"), "build", sample).Output()
			if err != nil {
				t.Fatal(err)
			}
			want := canonical(t, bytes.Split(built, []byte("\n---\n")))
			got := canonical(t, slices.Collect(bytes.Lines([]byte(jsonOf(t, load(t, New(Limits{Parallel: 1}), dir), "a")))))
			if diff := cmp.Diff(want, got); diff != "" || len(got) < 3 {
				t.Errorf("%d objects; -kustomize +render:\n%s", len(got), diff)
			}
		})
	}
}

// canonical gives sorted JSON without the fleet label.
func canonical(t *testing.T, documents [][]byte) (objects []string) {
	for _, document := range documents {
		var object unstructured.Unstructured
		if err := yaml.Unmarshal(append(document[:len(document):len(document)], '\n'), &object.Object); err != nil {
			t.Fatal(err)
		}
		unstructured.RemoveNestedField(object.Object, "metadata", "labels", contract.FleetLabel)
		if len(object.GetLabels()) == 0 {
			object.SetLabels(nil)
		}
		encoded, err := object.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, strings.TrimSpace(string(encoded)))
	}
	slices.Sort(objects)
	return objects
}
