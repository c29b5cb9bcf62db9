package build

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestNoNetwork(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	url, builder := strings.Replace(server.URL, "//", "//me:"+marker+"@", 1), New(Limits{})
	for _, kustomization := range []string{
		"resources: [URL/a.yaml]", "Resources: [URL/org/repo//base?ref=main]", "bases: ['git::URL/org/repo']",
		"components: ['git@127.0.0.1:org/repo']", "resources: ['ssh://git@127.0.0.1:1/org/repo']", "resources: ['file:///org/repo.git']",
		"patches: [{path: URL/p.yaml}]", "configMapGenerator: [{name: a, files: [k=URL/f]}]", "openapi: {path: URL/s.json}",
		"transformers: [URL/t.yaml]", "transformers: [transformer.yaml]",
	} {
		dir := repositoryOf(t, layout{
			"app/kustomization.yaml": strings.ReplaceAll(strings.ReplaceAll(kustomization, "?ref=main", ""), "URL", url),
			"app/transformer.yaml":   "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: '" + url + "/p.yaml'}",
		})
		_, problems := renderOf(t, load(t, builder, dir), "a")
		contains(t, problems, "app/kustomization.yaml:1:")
		if !regexp.MustCompile("reaches no network|nothing is fetched").MatchString(fmt.Sprint(problems)) {
			t.Errorf("%s: %v", kustomization, problems)
		}
	}
	if requests.Load() > 0 {
		t.Errorf("the server got %d requests", requests.Load())
	}
}

func TestNoProgram(t *testing.T) {
	ran := filepath.Join(t.TempDir(), "ran")
	dir := repositoryOf(t, layout{
		"app/kustomization.yaml": "generators: [plugin.yaml]",
		"app/plugin.yaml":        "{apiVersion: x/v1, kind: X, metadata: {name: x, annotations: {config.kubernetes.io/function: 'exec: {path: ./run}'}}}",
		"app/run":                "#!/bin/sh\n: >" + ran,
	})
	if err := os.Chmod(filepath.Join(dir, "app/run"), 0o700); err != nil {
		t.Fatal(err)
	}
	_, problems := renderOf(t, load(t, New(Limits{}), dir), "a")
	contains(t, problems, "runs no program")
	if _, err := os.Stat(ran); err == nil {
		t.Error("the plugin ran")
	}
}

func TestNothingOutside(t *testing.T) {
	outside := layout{"a.yaml": configMap(marker), "kustomization.yaml": "resources: [a.yaml]"}.writeTo(t, t.TempDir())
	up, builder := "../../"+filepath.Base(outside), New(Limits{})
	for _, repository := range []layout{
		{"app/a.yaml": "-> " + outside + "/a.yaml"},
		{"app/a.yaml": configMap("a"), "app/more": "-> " + up},
		{"app": "-> " + outside},
		{"app/kustomization.yaml": "resources: [" + up + "]"},
		{"app/kustomization.yaml": "resources: [" + outside + "/a.yaml]"},
		{"app/kustomization.yaml": "resources: [base]", "app/base": "-> " + up},
		{"app/kustomization.yaml": "configMapGenerator: [{name: a, files: [f]}]", "app/f": "-> " + up + "/a.yaml"},
		{"app/kustomization.yaml": "generators: [g.yaml]", "app/g.yaml": "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: g}, files: [" + outside + "/a.yaml]}"},
		{"app/kustomization.yaml": "configMapGenerator: [{name: a, files: [f]}]", "app/f": "-> ../.git/config", ".git/config": marker},
		{"app/kustomization.yaml": "configMapGenerator: [{name: a, files: [clone/.git/config]}]", "app/clone/.git/config": marker},
		{"app/a.yaml": "-> ../clone/.git/a.yaml", "clone/.git/a.yaml": configMap(marker)},
		{"clusters/fleet.yaml": fleetOf("patches: [{path: p.yaml}]"), "p.yaml": "-> " + outside + "/a.yaml"},
	} {
		_, problems := renderOf(t, load(t, builder, repositoryOf(t, repository)), "a")
		contains(t, problems, "outside the repository")
	}
	if _, err := builder.Load(t.Context(), t.TempDir(), "../x", nil); err == nil {
		t.Error("a --path outside the repository is accepted")
	}
}

func TestFileSize(t *testing.T) {
	for _, repository := range []layout{{"app/big.yaml": ""}, {"app/big.yaml": "", "app/kustomization.yaml": "resources: [big.yaml]"}} {
		dir := repositoryOf(t, repository)
		if err := os.Truncate(filepath.Join(dir, "app/big.yaml"), 64<<20+1); err != nil {
			t.Fatal(err)
		}
		_, problems := renderOf(t, load(t, New(Limits{}), dir), "a")
		contains(t, problems, "app/big.yaml:1:1", "64 MiB a file")
	}
}

func TestObjectCount(t *testing.T) {
	t.Parallel()
	// Aliases spare most of the parsing, and objects are counted before they are compared.
	const one = "{apiVersion: v1, kind: X, metadata: {name: a}}"
	many := "{kind: List, items: [&a " + one + strings.Repeat(", "+one, 10_000) + strings.Repeat(", *a", 90_000) + "]}"
	for _, repository := range []layout{{"app/a.yaml": many}, {"app/a.yaml": many, "app/kustomization.yaml": "resources: [a.yaml]"}} {
		_, problems := renderOf(t, load(t, New(Limits{Parallel: 1, Time: time.Hour}), repositoryOf(t, repository)), "a")
		contains(t, problems, "100,000 objects a cluster")
	}
}

func TestAliasBomb(t *testing.T) {
	var lines strings.Builder
	for i := range 12 {
		fmt.Fprintf(&lines, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	bomb := configMap("a") + "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + lines.String()
	builder := New(Limits{})
	for _, repository := range []layout{
		{"app/a.yaml": bomb},
		{"app/a.yaml": bomb, "app/kustomization.yaml": "resources: [a.yaml]"},
		{"app/kustomization.yaml": fmt.Sprintf("patches: [{patch: %q}]", bomb)},
		{"clusters/fleet.yaml": fleetOf("patches: [{path: p.yaml}]"), "p.yaml": bomb},
	} {
		_, problems := renderOf(t, load(t, builder, repositoryOf(t, repository)), "a")
		contains(t, problems, "aliases expand to more than the limit")
	}
}

const endlessCUE = `package fleet
import "list"
_n: list.Range(0, 2000, 1)
clusters: a: spec: wave: len([for a in _n for b in _n for c in _n if a+b+c < 0 {a}])
`

func TestTimeAndMemory(t *testing.T) {
	var lines strings.Builder
	for i := range 16 {
		fmt.Fprintf(&lines, "_s%d: _s%d + _s%[2]d\n", i+1, i)
	}
	hungryCUE := "package fleet\nimport \"strings\"\n_s0: strings.Repeat(\"x\", 100000)\nclusters: a: spec: wave: len(_s16)\n" + lines.String()
	for want, test := range map[string]struct {
		limits Limits
		cue    string
	}{
		"time limit of 500ms":     {Limits{Time: 500 * time.Millisecond}, endlessCUE},
		"memory limit of 100 MiB": {Limits{Memory: 100 << 20, Time: time.Hour}, hungryCUE},
	} {
		r, err := New(test.limits).Load(t.Context(), repositoryOf(t, layout{"clusters/x.cue": test.cue}), "clusters", nil)
		if err != nil || r.Fleet != nil {
			t.Fatalf("Load = %v, %v", r, err)
		}
		contains(t, r.Problems, want)
		_ = r.Close()
	}
}

func TestCancelEndsTheChild(t *testing.T) {
	builder := New(Limits{Time: time.Hour})
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := builder.Load(ctx, repositoryOf(t, layout{"clusters/x.cue": endlessCUE}), "clusters", nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("error = %v", err)
	}
	contains(t, jsonOf(t, load(t, builder, repositoryOf(t, layout{"app/a.yaml": configMap("a")})), "a"), "ConfigMap")
}

func TestOnlyALargeKustomizationThatIsBuiltWholeGetsAWarning(t *testing.T) {
	t.Parallel()
	const whole = "buildMetadata: [originAnnotations]\n"
	builder := New(Limits{Parallel: 1})
	for _, c := range []struct {
		objects  int
		settings string
		warned   bool
	}{{500, whole, false}, {501, whole, true}, {501, "", false}} {
		var many strings.Builder
		for i := range c.objects {
			many.WriteString("---\n" + configMap(fmt.Sprint("c", i)))
		}
		dir := repositoryOf(t, layout{"app/kustomization.yaml": c.settings + "resources: [many.yaml]\n", "app/many.yaml": many.String()})
		objects, problems := renderOf(t, load(t, builder, dir), "a")
		if len(objects) != c.objects || c.warned != (len(problems) > 0) {
			t.Errorf("%+v gave %d objects, and %v", c, len(objects), problems)
		}
		if c.warned {
			contains(t, problems, "app/kustomization.yaml:1:1: warning: this kustomization has 501 objects", "because it has buildMetadata", "list its parts separately")
		}
	}
}

func TestBuiltManifestsAreLimitedTogether(t *testing.T) {
	repository := layout{"clusters/fleet.yaml": fleetOf("manifests: [app]", "manifests: [other]"), "large": strings.Repeat("x", 300<<10)}
	for _, folder := range []string{"app/a", "app/b", "app/c", "app/d", "other/e"} {
		repository[folder+"/kustomization.yaml"] = fmt.Sprintf("configMapGenerator: [{name: %s, files: [../../large]}]", filepath.Base(folder))
	}
	builder := New(Limits{})
	builder.mostHeld = 1 << 20
	r := load(t, builder, repository.writeTo(t, t.TempDir()))
	_, problems := renderOf(t, r, "a")
	contains(t, problems, "app takes the built manifests past the memory limit of 1 MiB")
	contains(t, jsonOf(t, r, "b"), "ConfigMap")
}

func TestPatchedCopiesCountTowardsTheLimit(t *testing.T) {
	patched := func(label string) string {
		return `manifests: [app], patches: [{target: {kind: ConfigMap}, patch: "{kind: x, metadata: {name: x, labels: {site: ` + label + `}}}"}]`
	}
	dir := layout{
		"clusters/fleet.yaml": fleetOf(patched("one"), patched("two"), patched("three"), patched("one"), "manifests: [other]"),
		"app/a.yaml":          configMap("a") + "data: {large: " + strings.Repeat("x", 300<<10) + "}",
		"other/b.yaml":        configMap("b"),
	}.writeTo(t, t.TempDir())
	builder := New(Limits{})
	builder.mostHeld = 1 << 20
	for range 2 { // The second time, the copies come from the cache.
		r := load(t, builder, dir)
		for _, cluster := range []string{"a", "a", "b"} {
			contains(t, jsonOf(t, r, cluster), "site")
		}
		_, problems := renderOf(t, r, "c")
		contains(t, problems, "clusters/fleet.yaml:7:", "patching takes the built manifests past the memory limit of 1 MiB")
		// A copy that is shared counts once, and one that was refused leaves its room.
		contains(t, jsonOf(t, r, "d"), "site")
		contains(t, jsonOf(t, r, "e"), "ConfigMap")
	}
}
