package build

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// marker is a Secret's value, which no message may hold.
const marker = "hunter2-marker"

// layout holds contents by path. One that starts with "-> " is a symbolic link.
type layout map[string]string

func (f layout) writeTo(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range f {
		name = filepath.Join(dir, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.RemoveAll(name))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, name))
		} else {
			err = errors.Join(err, os.WriteFile(name, []byte(content), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// fleetOf gives clusters a, b and so on these specs.
func fleetOf(specs ...string) string {
	var text strings.Builder
	text.WriteString("{apiVersion: exclave.dev/v1alpha1, kind: Fleet, metadata: {name: test}}\n")
	for i, spec := range specs {
		fmt.Fprintf(&text, "---\n{apiVersion: exclave.dev/v1alpha1, kind: Cluster, metadata: {name: %c}, spec: {%s}}\n", 'a'+i, spec)
	}
	return text.String()
}

// repositoryOf adds, unless there is one, a fleet whose cluster a lists the folder app.
func repositoryOf(t testing.TB, f layout) string {
	dir := layout{"clusters/fleet.yaml": fleetOf("manifests: [app]")}.writeTo(t, t.TempDir())
	return f.writeTo(t, dir)
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func load(t testing.TB, b *Builder, dir string) *Repository {
	t.Helper()
	r, err := b.Load(t.Context(), dir, "clusters", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	if r.Fleet == nil {
		t.Fatal(r.Problems)
	}
	return r
}

func renderOf(t testing.TB, r *Repository, cluster string) ([]object.Object, fleet.Problems) {
	t.Helper()
	rendered, err := r.Render(t.Context(), cluster, nil)
	objects, problems := rendered.Objects, rendered.Problems
	if err != nil {
		t.Fatal(err)
	}
	if problems.HasErrors() && objects != nil {
		t.Errorf("there are objects beside %v", problems)
	}
	if strings.Contains(fmt.Sprint(problems), marker[:7]) {
		t.Errorf("a Secret's value is in %v", problems)
	}
	return objects, problems
}

// jsonOf renders a cluster that must build, one object a line.
func jsonOf(t testing.TB, r *Repository, cluster string) string {
	t.Helper()
	objects, problems := renderOf(t, r, cluster)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	var text strings.Builder
	for _, o := range objects {
		fmt.Fprintf(&text, "%s\n", o.JSON)
	}
	return text.String()
}

func contains(t testing.TB, got any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("want %q in\n%v", want, got)
		}
	}
}
