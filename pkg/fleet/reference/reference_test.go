package reference

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/pkg/fleet/shape"
	"github.com/exclave-dev/exclave/test/lab"
)

var update = flag.Bool("update", false, "rewrite the generated files")

const schemaFile = "schemas/exclave.schema.json"

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Chdir("../../..")
	forEditors, err := JSONSchema(shape.Read())
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]byte{schemaFile: forEditors, "docs/reference.md": Markdown(shape.Read())} {
		if *update {
			if err := os.WriteFile(name, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got, err := os.ReadFile(name)
		if diff := cmp.Diff(string(want), string(got)); err != nil || diff != "" {
			t.Errorf("%s is stale; run go test ./pkg/fleet/reference -update: %v\n%s", name, err, diff)
		}
	}
}

func TestEveryFieldHasAComment(t *testing.T) {
	var visit func(path string, s *shape.Shape)
	visit = func(path string, s *shape.Shape) {
		for _, field := range s.Fields {
			if field.Doc == "" {
				t.Errorf("%s.%s has no comment", path, field.Name)
			}
			visit(path+"."+field.Name, field.Shape)
		}
		for _, inner := range append([]*shape.Shape{s.Elem}, s.Either...) {
			if inner != nil {
				visit(path, inner)
			}
		}
	}
	for _, kind := range shape.Read().Kinds {
		visit(kind.Name, kind.Shape)
	}
}

// Stock cue reads JSON Schema too, and so stands in for an editor.
func TestJSONSchemaJudgesDocuments(t *testing.T) {
	cue := lab.Tool(t, "cue")
	t.Chdir("../../..")
	vet := func(files ...string) ([]byte, error) {
		return exec.CommandContext(t.Context(), cue, append([]string{"vet", "jsonschema:", schemaFile, "yaml:"}, files...)...).CombinedOutput()
	}
	const everything = "pkg/fleet/testdata/everything/clusters/fleet.yaml"
	examples, _ := filepath.Glob("examples/*/clusters/*.yaml")
	if out, err := vet(append(examples, everything)...); err != nil {
		t.Errorf("valid documents are refused: %s", out)
	}
	valid, err := os.ReadFile(everything)
	if err != nil {
		t.Fatal(err)
	}
	for right, wrong := range map[string]string{"placement:": "placment:", "PreferHome": "Prefer", "wave: 2": "wave: -2", "1h30m": "1d", "  namespaces: [web, team-*]\n": ""} {
		broken := filepath.Join(t.TempDir(), "fleet.yaml")
		if err := os.WriteFile(broken, []byte(strings.Replace(string(valid), right, wrong, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := vet(broken); err == nil {
			t.Errorf("%q in place of %q is accepted", wrong, right)
		}
	}
}
