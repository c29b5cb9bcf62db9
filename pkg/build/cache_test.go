package build

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/must"
)

// newKustomizations names the folders whose cached builds have not been seen before.
func newKustomizations(b *Builder, seen map[*child.Part]bool) string {
	var folders []string
	for _, parts := range b.manifests {
		for _, part := range parts {
			if part.Unit.Kustomize && !seen[part] {
				folders = append(folders, filepath.Dir(part.Unit.Path))
			}
			seen[part] = true
		}
	}
	slices.Sort(folders)
	return strings.Join(folders, " ")
}

func TestBuildsOnlyWhatChanged(t *testing.T) {
	state := layout{
		"clusters/fleet.yaml":     fleetOf("manifests: [one, plain]", "manifests: [two, one]", "manifests: [one]"),
		"one/kustomization.yaml":  "resources: [../link]\nnamePrefix: one-",
		"two/kustomization.yaml":  "resources: [a.yaml]",
		"two/a.yaml":              configMap("two"),
		"link":                    "-> base",
		"base/kustomization.yaml": "resources: [a.yaml]",
		"base/a.yaml":             configMap("base"),
		"next/kustomization.yaml": "resources: [a.yaml]",
		"next/a.yaml":             configMap("next"),
		"plain/a.yaml":            configMap("plain"),
	}
	builder, seen := New(Limits{}), map[*child.Part]bool{}
	for _, step := range []struct {
		name   string
		change layout
		built  string
		holds  string
	}{
		{"the first time", nil, "one two", "one-base"},
		{"an unrelated file", layout{"README.md": "x", "two/unused.yaml": "x"}, "", "one-base"},
		{"a base's file", layout{"base/a.yaml": configMap("edited")}, "one", "one-edited"},
		{"a link's target", layout{"link": "-> next"}, "one", "one-next"},
		{"a new plain file", layout{"plain/sub/b.yaml": configMap("added")}, "", "added"},
		{"a plain file", layout{"plain/a.yaml": configMap("again")}, "", "again"},
		{"a folder gets a kustomization", layout{"plain/kustomization.yaml": "resources: [a.yaml]\nnameSuffix: -k"}, "plain", "again-k"},
		{"a missing file", layout{"next/kustomization.yaml": "resources: [b.yaml]"}, "one", ""},
		{"the missing file arrives", layout{"next/b.yaml": configMap("late")}, "one", "one-late"},
		{"a new fleet file", layout{"clusters/more.cue": "package fleet\nfleet: spec: image: \"x:1\""}, "", "one-late"},
	} {
		maps.Copy(state, step.change)
		r := load(t, builder, state.writeTo(t, t.TempDir()))
		var all sync.WaitGroup
		for _, cluster := range []string{"a", "b", "c"} {
			all.Go(func() { _, _ = r.Render(t.Context(), cluster, nil) })
		}
		all.Wait()
		if built := newKustomizations(builder, seen); built != step.built {
			t.Errorf("%s: built %q, want %q", step.name, built, step.built)
		}
		if step.holds != "" {
			contains(t, jsonOf(t, r, "a"), step.holds)
		}
		if _, more := state["clusters/more.cue"]; more != (r.Fleet.Image != "") {
			t.Errorf("%s: image %q", step.name, r.Fleet.Image)
		}
	}

	load(t, builder, repositoryOf(t, layout{"clusters/fleet.yaml": fleetOf("manifests: [two]")}))
	if kept := slices.Collect(maps.Keys(builder.manifests)); !slices.Equal(kept, []string{"two"}) {
		t.Errorf("the cache holds %v, want only what the newest fleet lists", kept)
	}
}

func TestSharedManifestsAreBuiltOnce(t *testing.T) {
	r := load(t, New(Limits{}), repositoryOf(t, layout{
		"clusters/fleet.yaml": fleetOf("manifests: [app]", "manifests: [app]"), "app/kustomization.yaml": "resources: [a.yaml]", "app/a.yaml": configMap("a"),
	}))
	first, built := jsonOf(t, r, "a"), r.builder.manifests["app"][0]
	if jsonOf(t, r, "b") != first || r.builder.manifests["app"][0] != built {
		t.Error("the second cluster built the folder again")
	}
}

func TestUnchangedCheckoutStartsNoChild(t *testing.T) {
	builder := New(Limits{})
	dir := repositoryOf(t, layout{
		"clusters/fleet.yaml": fleetOf("manifests: [app], patches: [{path: p.yaml}]"),
		"app/a.yaml":          configMap("a"), "app/b.yaml": configMap("b"), "p.yaml": configMap("a") + "data: {k: patched}",
	})
	want := jsonOf(t, load(t, builder, dir), "a")
	builder.children = nil // using it would panic
	if got := jsonOf(t, load(t, builder, dir), "a"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if err := os.Remove(filepath.Join(dir, "app/b.yaml")); err != nil {
		t.Fatal(err)
	}
	if got := jsonOf(t, load(t, builder, dir), "a"); strings.Contains(got, `"b"`) {
		t.Errorf("a removed file's object is still in\n%s", got)
	}
	builder.children = newPool(Limits{})
}

func TestCustomSchemaDoesNotOutliveItsBuild(t *testing.T) {
	const deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: NAME}]}}}}"
	r := load(t, New(Limits{}), repositoryOf(t, layout{
		"clusters/fleet.yaml":       fleetOf("manifests: [custom, app]"),
		"custom/kustomization.yaml": "openapi: {path: schema.json}\nresources: [a.yaml]\npatches: [{path: a.yaml}]",
		"custom/schema.json":        `{"definitions": {}}`,
		"custom/a.yaml":             configMap("a"),
		"app/kustomization.yaml":    "resources: [a.yaml]\npatches: [{path: p.yaml}]",
		"app/a.yaml":                strings.Replace(deployment, "NAME", "main", 1),
		"app/p.yaml":                strings.Replace(deployment, "NAME", "sidecar", 1),
	}))
	contains(t, jsonOf(t, r, "a"), `"main"`, `"sidecar"`)
}

func TestAFileThatGitSaysIsTheSameIsNotReadAgain(t *testing.T) {
	server, builder := gitserver.Start(t, gitserver.Options{}), New(Limits{})
	from, err := source.Open(server.URL, source.Options{Incremental: true})
	must.Succeed(t, err)
	render := func(commit gitserver.Files, onDisk layout) Rendered {
		server.Commit(t, commit)
		checkout, err := from.Checkout(t.Context())
		must.Succeed(t, err)
		t.Cleanup(func() { _ = checkout.Close() })
		onDisk.writeTo(t, checkout.Dir)
		builder.Expect()
		r, err := builder.LoadCheckout(t.Context(), checkout, "clusters", nil)
		must.Succeed(t, err)
		t.Cleanup(func() { _ = r.Close() })
		return rendered(t, r, "a")
	}
	render(gitserver.Files{"clusters/fleet.yaml": fleetOf("manifests: [app]"), "app/a.yaml": configMap("a"), "app/b.yaml": configMap("b")}, nil)
	contains(t, linesOf(render(gitserver.Files{"app/b.yaml": configMap("edited")}, layout{"app/a.yaml": "never: [read"}).Objects), `"name":"a"`, `"name":"edited"`)
	contains(t, render(gitserver.Files{".gitattributes": "b.yaml filter=lfs"}, nil).Problems, "app/b.yaml is stored in Git LFS")
}
