package build

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

func TestPlainFilesEqualKubectl(t *testing.T) {
	t.Parallel()
	files := gitserver.ReadFiles(t, "testdata/kubectl")
	files["unended.yaml"] = configMap("unended") + "data:\n  text: |\n    no line break follows"
	files["separators.json"] = "{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"a\"}, \"data\": {\"a\": \"a \u2028 b\u0085c\u007f\"}}"
	builder := New(Limits{})
	for name, content := range files {
		t.Run(name, func(t *testing.T) {
			dir := repositoryOf(t, layout{"app/" + name: content})
			// Removing an annotation that is not there prints each object as kubectl has read it, with no server.
			kubectl := exec.CommandContext(t.Context(), lab.Tool(t, "kubectl"), "annotate", "--local", "--output=json", "--filename", filepath.Join(dir, "app", name), "none-")
			kubectl.Env = []string{"HOME=" + t.TempDir()}
			printed, err := kubectl.CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, printed)
			}
			var want [][]byte
			for decoder := json.NewDecoder(bytes.NewReader(printed)); decoder.More(); {
				var object json.RawMessage
				if err := decoder.Decode(&object); err != nil {
					t.Fatalf("%v: %s", err, printed)
				}
				want = append(want, object)
			}
			got := slices.Collect(bytes.Lines([]byte(jsonOf(t, load(t, builder, dir), "a"))))
			if diff := cmp.Diff(exactly(t, want), exactly(t, got)); diff != "" || len(got) == 0 {
				t.Errorf("-kubectl +render:\n%s", diff)
			}
		})
	}
}

// exactly decodes objects with their numbers as written, and with no metadata but the name.
func exactly(t *testing.T, documents [][]byte) (objects []map[string]any) {
	for _, document := range documents {
		var object map[string]any
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.UseNumber()
		if err := decoder.Decode(&object); err != nil {
			t.Fatal(err)
		}
		object["metadata"] = object["metadata"].(map[string]any)["name"]
		objects = append(objects, object)
	}
	return objects
}

// kubectl fails on these, as it sends a boolean for a field that takes text.
func TestWordsStayTextWhereOnlyTextFits(t *testing.T) {
	contains(t, jsonOf(t, load(t, New(Limits{}), repositoryOf(t, layout{"app/a.yaml": `
apiVersion: v1
kind: Pod
metadata: {name: y, namespace: no}
spec:
  containers: [{name: a, args: [yes], env: [{name: DEBUG, value: off}], livenessProbe: {tcpSocket: {port: on}}}]
---
{apiVersion: example.com/v1, kind: Release, metadata: {name: n, labels: {country: no}}}
`})), "a"), `"name":"y","namespace":"no"`, `"args":["yes"]`, `"value":"off"`, `"port":"on"`, `"country":"no"`, `"name":"n"`)
}

func TestKeysThatKubectlWouldMerge(t *testing.T) {
	_, problems := renderOf(t, load(t, New(Limits{}), repositoryOf(t, layout{"app/a.yaml": configMap("a") + "data:\n  y: a\n  on: b\n"})), "a")
	contains(t, problems, `app/a.yaml:7:3: without quotes the key on is read as "true", which line 6 gives too`)
}
