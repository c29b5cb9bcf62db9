package schemas_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
)

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := filepath.Glob(pattern)
	if err != nil || names == nil {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return names
}

func TestStockCUE(t *testing.T) {
	cue := lab.Tool(t, "cue")
	t.Chdir("..")
	fleets := append(glob(t, "examples/*/clusters"), "pkg/fleet/testdata/everything/clusters")
	for _, schema := range [][]string{{"./schemas"}, {"-c", "./schemas"}, glob(t, "schemas/*.cue")} {
		vet := func(files ...string) (string, error) {
			out, err := exec.CommandContext(t.Context(), cue, slices.Concat([]string{"vet"}, schema, files)...).CombinedOutput()
			return string(out), err
		}
		for _, dir := range fleets {
			if out, err := vet(glob(t, dir+"/*")...); err != nil {
				t.Errorf("cue vet %v refuses %s: %s", schema, dir, out)
			}
		}
		for _, slip := range []struct{ file, right, wrong string }{
			{"examples/mlops/clusters/offloading.yaml", "placement", "placment"},
			{"examples/mlops/clusters/offloading.yaml", "HostsOnly", "HostOnly"},
			{"examples/mlops/clusters/fleet.yaml", "metadata", "metdata"},
			{"examples/mlops/clusters/fleet.yaml", "spec", "spce"},
			{"examples/mlops/clusters/fleet.yaml", "kind", "knid"},
			{"examples/edge/clusters/fleet.cue", "placement", "placment"},
			{"examples/edge/clusters/fleet.cue", "guardrails", "guardrail"},
		} {
			data, err := os.ReadFile(slip.file)
			if err != nil {
				t.Fatal(err)
			}
			broken := filepath.Join(t.TempDir(), filepath.Base(slip.file))
			if err := os.WriteFile(broken, []byte(strings.Replace(string(data), slip.right, slip.wrong, 1)), 0o600); err != nil {
				t.Fatal(err)
			}
			if out, err := vet(broken); err == nil || !strings.Contains(out, slip.wrong) {
				t.Errorf("cue vet %v does not name %s: %s", schema, slip.wrong, out)
			}
		}
	}
}
