package build

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/test/gitserver"
)

// outcome builds cluster a of a source, and returns its objects' names, its problems or the error.
func outcome(t *testing.T, b *Builder, location, ref string) string {
	t.Helper()
	from, err := source.Open(location, source.Options{Ref: ref, SkipDigest: true})
	if err != nil {
		t.Fatal(err)
	}
	checkout, err := from.Checkout(t.Context())
	if err != nil {
		return "error: " + err.Error()
	}
	defer checkout.Close()
	r, err := b.Load(t.Context(), checkout.Dir, "clusters", nil)
	if err != nil {
		return "error: " + err.Error()
	}
	defer r.Close()
	if r.Fleet == nil {
		return fmt.Sprint(r.Problems)
	}
	rendered, err := r.Render(t.Context(), "a", nil)
	objects, problems := rendered.Objects, rendered.Problems
	if err != nil {
		return "error: " + err.Error()
	}
	if problems.HasErrors() {
		return fmt.Sprint(problems)
	}
	names := []string{"built:"}
	for _, o := range objects {
		names = append(names, o.Name)
	}
	return strings.Join(names, " ")
}

func TestUnlistedSubmodules(t *testing.T) {
	t.Parallel()
	vendor := gitserver.Start(t, gitserver.Options{})
	vendor.Commit(t, gitserver.Files{"deploy/a.yaml": configMap("vendored"), "deploy/kustomization.yaml": "resources: [a.yaml]"})
	builder := New(Limits{Parallel: 1})
	for name, test := range map[string]struct {
		at    string
		files layout
	}{
		"in a folder":      {"app/vendor", nil},
		"around a path":    {"vendor", layout{"clusters/fleet.yaml": fleetOf("manifests: [app, vendor/deploy]")}},
		"as a base":        {"vendor", layout{"app/kustomization.yaml": "resources: [../vendor/deploy]"}},
		"for a generator":  {"vendor", layout{"app/kustomization.yaml": "configMapGenerator: [{name: a, files: [../vendor/deploy/a.yaml]}]"}},
		"behind a link":    {"vendor", layout{"app/more": "-> ../vendor/deploy"}},
		"for a patch":      {"vendor", layout{"clusters/fleet.yaml": fleetOf("patches: [{path: vendor/deploy/a.yaml}]")}},
		"in the fleet":     {"clusters/more", nil},
		"as a CUE package": {"cue.mod/pkg/example.com/rules", layout{"cue.mod/module.cue": `module: "example.com/fleet"`, "clusters/a.cue": "package fleet\nimport \"example.com/rules\"\n_a: rules.a"}},
		"unread":           {"docs/theme", nil},
	} {
		t.Run(name, func(t *testing.T) {
			server, fresh := gitserver.Start(t, gitserver.Options{}), t.TempDir()
			layout{"clusters/fleet.yaml": fleetOf("manifests: [app]"), "app/own.yaml": configMap("own")}.writeTo(t, server.Dir)
			test.files.writeTo(t, server.Dir)
			server.Git(t, "clone", vendor.Dir, test.at)
			server.Commit(t, nil)
			server.Git(t, "clone", server.Dir, fresh)
			want := test.at + " is a Git submodule"
			if name == "unread" {
				want = "built: own"
			}
			for _, location := range []string{server.URL, server.Dir, fresh} {
				contains(t, outcome(t, builder, location, ""), want)
			}
		})
	}
}

func TestSubmoduleInAnArchive(t *testing.T) {
	dir := repositoryOf(t, layout{".gitmodules": "[submodule \"v\"]\n\tpath = app/vendor\n", "app/own.yaml": configMap("own")})
	if err := os.Mkdir(filepath.Join(dir, "app/vendor"), 0o700); err != nil {
		t.Fatal(err)
	}
	builder := New(Limits{})
	contains(t, outcome(t, builder, dir, ""), "app/vendor is a Git submodule")
	// Its files have been committed, and its entry was forgotten.
	contains(t, outcome(t, builder, layout{"app/vendor/a.yaml": configMap("copied")}.writeTo(t, dir), ""), "built: own copied")
}

func TestLFS(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("ab", 32) + "\nsize 12345\n"
	const generator, tracked = "configMapGenerator: [{name: a, files: [data/model.bin]}]", " filter=lfs diff=lfs merge=lfs -text\n"
	builder := New(Limits{})
	for i, test := range []struct {
		files layout
		want  string
	}{
		{layout{"app/data/model.bin": pointer}, "app/data/model.bin is stored in Git LFS"},
		{layout{".gitattributes": "docs/ export-ignore\n*.bin" + tracked}, "app/data/model.bin is stored in Git LFS"},
		{layout{".gitattributes": "/app/**" + tracked + "*.yaml !filter\n"}, "app/data/model.bin is stored in Git LFS"},
		{layout{"app/.gitattributes": "data/*" + tracked}, "app/data/model.bin is stored in Git LFS"},
		{layout{"app/kustomization.yaml": "resources: [a.yaml]", "app/a.yaml": pointer}, "app/a.yaml is stored in Git LFS"},
		{layout{"clusters/fleet.yaml": fleetOf("manifests: [a.yaml]"), "a.yaml": pointer}, "a.yaml is stored in Git LFS"},
		{layout{"clusters/fleet.yaml": fleetOf("patches: [{path: p.yaml}]"), "p.yaml": pointer}, "p.yaml is stored in Git LFS"},
		{layout{"clusters/more.yaml": pointer}, "clusters/more.yaml:1:1: cannot read this file: is stored in Git LFS"},
		{layout{".gitattributes": "*.bin" + tracked, "app/data/.gitattributes": "model.bin -filter"}, "built: a-"},
		{layout{".gitattributes": "*.png" + tracked + "data/*" + tracked + "app/" + tracked, "app/logo.png": pointer}, "built: a-"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			dir := repositoryOf(t, layout{"app/kustomization.yaml": generator, "app/data/model.bin": "content"})
			contains(t, outcome(t, builder, test.files.writeTo(t, dir), ""), test.want)
		})
	}
}

func TestLargeFileMattersOnlyWhenRead(t *testing.T) {
	server, builder := gitserver.Start(t, gitserver.Options{}), New(Limits{})
	server.Git(t, "config", "core.compression", "1")
	server.Commit(t, gitserver.Files{"clusters/fleet.yaml": fleetOf("manifests: [app]"), "app/a.yaml": configMap("a"), "app/video.mp4": strings.Repeat("#", 65<<20)})
	server.Git(t, "repack", "-adq")
	for _, location := range []string{server.URL, server.Dir} {
		contains(t, outcome(t, builder, location, ""), "built: a")
	}
	server.Commit(t, gitserver.Files{"app/kustomization.yaml": "configMapGenerator: [{name: a, files: [video.mp4]}]"})
	for _, location := range []string{server.URL, server.Dir} {
		contains(t, outcome(t, builder, location, ""), "app/video.mp4 is larger than the limit of 64 MiB")
	}
}

func TestClonesThatLackFiles(t *testing.T) {
	server, builder := gitserver.Start(t, gitserver.Options{}), New(Limits{})
	server.Git(t, "config", "uploadpack.allowFilter", "true")
	server.Commit(t, gitserver.Files{
		"clusters/fleet.yaml": fleetOf("manifests: [app]"), "app/one/a.yaml": configMap("old"), "app/two/a.yaml": configMap("two"), "docs/a.md": "text",
	})
	server.Commit(t, gitserver.Files{"app/one/a.yaml": configMap("new")})
	for _, flags := range [][]string{{"blob:none", "--no-sparse-index"}, {"blob:none", "--sparse-index"}, {"tree:0", "--no-sparse-index"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			dir := t.TempDir()
			// A repack that went on in the background would write to the folder while it is removed.
			git := func(args ...string) {
				server.Git(t, append([]string{"-c", "gc.autoDetach=false", "-C", dir}, args...)...)
			}
			followAdvice := func(ref, want string) {
				t.Helper()
				got := outcome(t, builder, dir, ref)
				if !strings.Contains(got, want) {
					t.Fatalf("want %q in %s", want, got)
				}
				git(strings.Fields(strings.Split(got, "`")[1])[1:]...)
			}
			git("clone", "--sparse", "--filter="+flags[0], server.URL, ".")
			git("sparse-checkout", "set", flags[1], "app/one")
			followAdvice("", "clusters is in the repository, but not in this sparse checkout")
			followAdvice("", "app/two is in the repository, but not in this sparse checkout")
			contains(t, outcome(t, builder, dir, ""), "built: new two")
			contains(t, outcome(t, builder, dir, "HEAD"), "built: new two")
			contains(t, outcome(t, builder, dir, "HEAD~1"), "error: ")
			followAdvice("HEAD~1", "this partial clone has not fetched")
			contains(t, outcome(t, builder, dir, "HEAD~1"), "built: old two")
		})
	}
}
