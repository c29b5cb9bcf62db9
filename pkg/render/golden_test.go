package render_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/rendered"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// TestExamples compares what is generated for each example with testdata/EXAMPLE/CLUSTER.yaml.
func TestExamples(t *testing.T) {
	// Only RBAC among a home's manifests shows in what is generated.
	manifests := map[string]string{"edge": "apps/checkout/rbac.yaml", "mlops": "apps/pipelines/rbac.yaml"}
	for _, example := range []string{"edge", "mlops", "podless", "stretch", "tenant"} {
		t.Run(example, func(t *testing.T) {
			root := filepath.Join("..", "..", "examples", example)
			f, problems := fleet.Load(os.DirFS(root), "clusters")
			if f == nil {
				t.Fatal(problems)
			}
			in := render.Input{Fleet: f, Manifests: map[string][]object.Object{}}
			if file := manifests[example]; file != "" {
				text, err := os.ReadFile(filepath.Join(root, file))
				check(t, err)
				in.Manifests[f.Links[0].Home] = rendered.Manifests(t, string(text))
			}
			for _, cluster := range f.Clusters {
				golden(t, filepath.Join("testdata", example, cluster.Name+".yaml"), generatedText(t, in, cluster.Name))
			}
		})
	}
}

func generatedText(t *testing.T, in render.Input, cluster string) []byte {
	objects, warnings := rendered.Cluster(t, in, cluster)
	var out bytes.Buffer
	for _, warning := range warnings {
		fmt.Fprintln(&out, "#", warning)
	}
	for _, o := range objects {
		if o.Generated {
			text, err := yaml.JSONToYAML(o.JSON)
			check(t, err)
			fmt.Fprintf(&out, "---\n%s", text)
		}
	}
	return out.Bytes()
}

func golden(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, got, 0o644))
	}
	want, err := os.ReadFile(path)
	check(t, err)
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s differs; if that is meant, run go test ./pkg/render -update (-file +rendered):\n%s", path, diff)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
