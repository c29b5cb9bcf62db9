package build

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/exclave-dev/exclave/pkg/object"
)

// appDocument is five lines long. Its spec is on the fifth, from column 8, and goes to all clusters unless it says otherwise.
func appDocument(name, spec string) string {
	if !strings.HasPrefix(spec, "clusters:") {
		spec += ", clusters: {}"
	}
	return fmt.Sprintf("---\napiVersion: exclave.dev/v1alpha1\nkind: App\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

// withApp adds clusters a and b, unless there is a fleet, and the App web at the folder web.
func withApp(spec string, f layout) layout {
	all := layout{"clusters/fleet.yaml": fleetOf("", ""), "clusters/apps.yaml": appDocument("web", strings.TrimSuffix("path: web, "+spec, ", "))}
	maps.Copy(all, f)
	return all
}

func (f layout) load(t *testing.T, b *Builder) *Repository {
	t.Helper()
	return load(t, b, f.writeTo(t, t.TempDir()))
}

func rendered(t *testing.T, r *Repository, cluster string) Rendered {
	t.Helper()
	result, err := r.Render(t.Context(), cluster, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, app := range result.Apps {
		if failed := app.Problems.HasErrors(); failed && app.Objects != nil || failed != (app.Mentions != nil) {
			t.Errorf("App %s has %d objects beside %v", app.Name, len(app.Objects), app.Problems)
		}
		if slices.ContainsFunc(app.Objects, func(o object.Object) bool { return o.App != app.Name }) {
			t.Errorf("an object of App %s does not name it", app.Name)
		}
	}
	if strings.Contains(strings.ToLower(fmt.Sprint(result.AllProblems())), marker[:7]) {
		t.Errorf("a Secret's value is in %v", result.AllProblems())
	}
	return result
}

// appJSON is an App that must build, one object a line.
func appJSON(t *testing.T, app App) string {
	t.Helper()
	if app.Problems.HasErrors() {
		t.Fatal(app.Problems)
	}
	return linesOf(app.Objects)
}

func linesOf(objects []object.Object) string {
	var text strings.Builder
	for _, o := range objects {
		fmt.Fprintf(&text, "%s\n", o.JSON)
	}
	return text.String()
}

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {version: 1.10}}
spec:
  template:
    spec:
      enableServiceLinks: no
      containers:
        - {name: web, image: "web:1", envFrom: [{configMapRef: {name: settings}}]}
`

func TestMovingManifestsIntoAnAppChangesNoByte(t *testing.T) {
	r := withApp("variables: {}", layout{
		"clusters/fleet.yaml": fleetOf("manifests: [web]", ""), "clusters/apps.yaml": appDocument("web", "clusters: {names: [b]}, path: web, variables: {}"),
		"web/a.yaml":                  deployment + "---\n{apiVersion: x.io/v1, kind: X, metadata: {name: x}, spec: {big: 9007199254740993, half: 0.5, html: <&>}}",
		"web/more/kustomization.yaml": "resources: [x.yaml]\nconfigMapGenerator: [{name: c, literals: [a=b]}]",
		"web/more/x.yaml":             "{apiVersion: x.io/v1, kind: X, metadata: {name: y1, labels: {}}, spec: {big: 9007199254740993}}",
	}).load(t, New(Limits{}))
	if diff := cmp.Diff(jsonOf(t, r, "a"), appJSON(t, rendered(t, r, "b").Apps[0])); diff != "" {
		t.Error(diff)
	}
}

// Each App is compared with a kustomization that says the same, as a cluster's manifests.
func TestAppFieldsAreKustomizes(t *testing.T) {
	t.Parallel()
	const (
		account  = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}"
		binding  = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: web}, subjects: [{kind: ServiceAccount, name: web}]}"
		replicas = `{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/replicas", "value": 3}]'}`
	)
	workload := strings.NewReplacer(": no", ": false", "1.10", "one").Replace(deployment)
	generated := layout{"web/a.yaml": workload, "web/kustomization.yaml": "namePrefix: x-\nresources: [a.yaml]\nconfigMapGenerator: [{name: settings, literals: [a=b]}]"}
	builder := New(Limits{})
	for name, c := range map[string]struct {
		fields string
		files  layout
	}{
		"a namespace alone": {"namespace: shop", layout{"web/a.yaml": workload + "---\n{apiVersion: x.io/v1, kind: X, metadata: {name: x, namespace: old}}\n---\n" +
			"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}}"}},
		"a namespace in subjects":        {"namespace: shop", layout{"web/a.yaml": account + "\n---\n" + binding + "\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: old}}"}},
		"patches and images":             {"namespace: shop, patches: [" + replicas + "], images: [{name: web, newName: example.com/web, newTag: '2'}]", layout{"web/a.yaml": workload}},
		"a patch of a generator's name":  {`patches: [{patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: c}}'}]`, generated},
		"a component merges a generator": {"namespace: shop, components: [extra]", generated},
	} {
		t.Run(name, func(t *testing.T) {
			resource := "web/a.yaml"
			if c.files["web/kustomization.yaml"] != "" {
				resource = "web"
			}
			all := layout{
				"clusters/fleet.yaml": fleetOf("manifests: [kustomization.yaml]", ""), "clusters/apps.yaml": appDocument("web", "clusters: {names: [b]}, path: web, "+c.fields),
				"kustomization.yaml":       "{resources: [" + resource + "], " + c.fields + "}",
				"extra/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, configMapGenerator: [{name: settings, behavior: merge, literals: [c=d]}]}",
			}
			maps.Copy(all, c.files)
			r := all.load(t, builder)
			app := rendered(t, r, "b").Apps[0]
			want, got := slices.Sorted(strings.Lines(jsonOf(t, r, "a"))), slices.Sorted(strings.Lines(appJSON(t, app)))
			if diff := cmp.Diff(want, got); diff != "" || app.Problems != nil {
				t.Error(diff, app.Problems)
			}
		})
	}
}

func TestPlainFilesMeanTheSameUnderAnOverlay(t *testing.T) {
	r := withApp("overrides: [{clusters: {names: [b]}, images: [{name: web, newTag: 1}]}]", layout{"web/a.yaml": deployment}).load(t, New(Limits{}))
	plain := appJSON(t, rendered(t, r, "a").Apps[0])
	contains(t, plain, `"enableServiceLinks":false`, `"version":"1.10"`)
	if diff := cmp.Diff(plain, appJSON(t, rendered(t, r, "b").Apps[0])); diff != "" {
		t.Error(diff)
	}
}

func TestAnAppFailsAlone(t *testing.T) {
	t.Parallel()
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: " + marker + "}}"
	plain, builder := layout{"web/a.yaml": deployment}, New(Limits{})
	for _, c := range []struct {
		spec  string
		files layout
		want  string
	}{
		{"", layout{"wep/a.yaml": deployment}, `clusters/apps.yaml:5:14: App "web": path: web does not exist in the repository`},
		{"", layout{"web/README.md": ""}, `clusters/apps.yaml:5:14: App "web": web holds no objects`},
		{"namespace: x", layout{"web/README.md": "", "web/k/kustomization.yaml": "resources: [gone.yaml]"}, `web/k/kustomization.yaml:1:13: App "web": web/k/gone.yaml does not exist`},
		{"", layout{"web/Chart.yaml": "name: web", "web/templates/a.yaml": "{{ x }}"}, `web/Chart.yaml:1:1: App "web": chart.metadata.version is required`},
		{"", layout{"web/a.yaml": "a: [b"}, `web/a.yaml:1:`},
		{"", layout{"web/a.yaml": configMap("A")}, `web/a.yaml:4:3: App "web": ConfigMap "A": an API server refuses the name`},
		{"", layout{"web/a.yaml": configMap("a"), "web/b.yaml": configMap("a")}, `web/b.yaml:1:1: App "web": ConfigMap "a" is a duplicate of the one at web/a.yaml:1:1`},
		{"images: [{name: a, newTag: b}]", layout{"web/a.yaml": configMap("a"), "web/b.yaml": configMap("a")}, `web/b.yaml:1:1: App "web": ConfigMap "a" is a duplicate`},
		{"", layout{"web/a.yaml": configMap("a") + "data: {a: " + strings.Repeat("x", 1<<20+1) + "}"}, `web/a.yaml:1:1: App "web": no API server can store`},
		{"namespace: x", layout{"web/a.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: b}}"}, `clusters/apps.yaml:5:14: App "web": two objects of one kind have the same name`},
		{"components: [gone]", plain, `clusters/apps.yaml:5:32: App "web": components: gone does not exist`},
		{"components: [c]", layout{"web/a.yaml": deployment, "c/kustomization.yaml": "namespace: x"}, `clusters/apps.yaml:5:32: App "web": kustomize: `},
		{"patches: [{path: gone.yaml}]", plain, `clusters/apps.yaml:5:29: App "web": patch: gone.yaml does not exist`},
		{"patches: [{patch: '[]'}]", plain, `clusters/apps.yaml:5:29: App "web": a JSON patch needs a target`},
		{"patches: [{path: web/a.yaml}, {path: p.yaml}]", layout{"web/a.yaml": deployment, "p.yaml": secret}, `clusters/apps.yaml:5:49: App "web": kustomize: no resource matches`},
		{"patches: [{target: {kind: Secret}, patch: '[{op: test, path: /stringData/password, value: x}]'}]", layout{"web/a.yaml": secret}, `clusters/apps.yaml:5:29: App "web": kustomize: `},
		{"patches: [{target: {name: wep}, patch: '[{op: remove, path: /spec}]'}]", plain, `clusters/apps.yaml:5:29: warning: App "web": this patch's target matches none`},
		{"images: [{name: wep, newTag: 2}]", plain, `clusters/apps.yaml:5:28: warning: App "web": none of its objects has the image "wep"`},
		{"", layout{"web/a.yaml": configMap("own")}, `web/a.yaml:1:1: App "web": ConfigMap "own" is also in the manifests of Cluster "a", at own.yaml:1:1`},
	} {
		all := withApp(c.spec, c.files)
		all["clusters/fleet.yaml"], all["own.yaml"], all["other.yaml"] = fleetOf("manifests: [own.yaml]"), configMap("own"), configMap("other")
		all["clusters/more.yaml"] = appDocument("other", "path: other.yaml")
		result := rendered(t, all.load(t, builder), "a")
		contains(t, result.Apps[1].Problems, c.want)
		if len(result.Objects) != 1 || len(result.Apps[0].Objects) != 1 || result.TimedOut() {
			t.Errorf("%s: the others were affected: %v", c.want, result.AllProblems())
		}
	}
}

func TestAppsBuildWhenTheManifestsDoNot(t *testing.T) {
	r := withApp("", layout{"clusters/fleet.yaml": fleetOf("manifests: [own]"), "own/a.yaml": configMap("moved") + "a: [", "web/a.yaml": configMap("a")}).load(t, New(Limits{}))
	result := rendered(t, r, "a")
	if result.Objects != nil || len(result.Apps[0].Objects) != 1 || !result.Mentions("moved") || result.Mentions("gone") {
		t.Errorf("got %+v", result)
	}
}

func TestAClustersPatchesStayOutOfItsApps(t *testing.T) {
	r := withApp("", layout{
		"clusters/fleet.yaml": fleetOf(`manifests: [own.yaml], patches: [{target: {kind: ConfigMap}, patch: '[{op: add, path: /data, value: {a: patched}}]'}]`),
		"own.yaml":            configMap("own"), "web/a.yaml": configMap("a"),
	}).load(t, New(Limits{}))
	if result := rendered(t, r, "a"); !strings.Contains(linesOf(result.Objects), "patched") || strings.Contains(appJSON(t, result.Apps[0]), "patched") {
		t.Error(linesOf(result.AllObjects()))
	}
}

func TestTwoAppsStateOneObject(t *testing.T) {
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r, namespace: %s}}"
	r := withApp("", layout{
		"clusters/more.yaml": appDocument("copy", "clusters: {names: [a]}, path: copy.yaml"),
		"web/a.yaml":         fmt.Sprintf(role, "one"), "copy.yaml": fmt.Sprintf(role, "two"),
	}).load(t, New(Limits{}))
	both := rendered(t, r, "a").Apps
	contains(t, both[0].Problems, `copy.yaml:1:1: App "copy": ClusterRole "two/r" is also in App "web", at web/a.yaml:1:1`)
	contains(t, both[1].Problems, `web/a.yaml:1:1: App "web": ClusterRole "one/r" is also in App "copy", at copy.yaml:1:1`)
	appJSON(t, rendered(t, r, "b").Apps[0])
}

func TestABrokenAppMentionsWhatItMayHold(t *testing.T) {
	builder := New(Limits{})
	for _, files := range []layout{
		{"web/a.yaml": configMap("database") + "\t:"},
		{"web/sub/a.json": `{"metadata":{"name":"database"}`},
		{"web/kustomization.yaml": "resources: [../base/a.yaml, ../base/b.yaml]", "base/a.yaml": configMap("database"), "base/b.yaml": "a: ["},
		{"web/a.yaml": configMap("${NAME}") + "data: {a: '${UNSET}'}"},
		{"wep/a.yaml": configMap("database")},
	} {
		mentions := rendered(t, withApp("variables: {NAME: database}", files).load(t, builder), "a").Apps[0].Mentions
		for name, want := range map[string]bool{"database": true, "prod-database-v2": true, "database-6ct58987ht": true, "cache": false, "a-far-longer-name-that-has-database": false} {
			if mentions(name) != want {
				t.Errorf("%v: %s is mentioned: %t", files, name, !want)
			}
		}
	}
}

// newBuilds names the paths of the cached templates that have not been seen before.
func newBuilds(b *Builder, seen map[*template]bool) string {
	var paths []string
	for path, templates := range b.templates.byPath {
		for _, built := range templates.values() {
			if !seen[built] {
				paths = append(paths, path)
			}
			seen[built] = true
		}
	}
	slices.Sort(paths)
	return strings.Join(paths, " ")
}

func TestOnlyAnAppWhoseInputsChangedIsBuiltAgain(t *testing.T) {
	t.Parallel()
	apps := func(one, two string) string {
		return appDocument(one, "path: one") + appDocument("two", "path: two, "+two)
	}
	const fields = "namespace: x, patches: [{path: p.yaml}], variablesFiles: [two.env]"
	state := layout{
		"clusters/fleet.yaml": fleetOf("", "", ""), "clusters/apps.yaml": apps("one", fields),
		"one/a.yaml": configMap("one"), "two/kustomization.yaml": "resources: [../base.yaml]", "base.yaml": configMap("two"),
		"p.yaml": configMap("two") + "data: {a: '${A}'}", "two.env": "A=first",
	}
	builder, seen := New(Limits{}), map[*template]bool{}
	for _, step := range []struct {
		name         string
		change       layout
		built, holds string
	}{
		{"the first time", nil, "one two", `"a":"first"`},
		{"an unrelated file", layout{"README.md": "x"}, "", `"a":"first"`},
		{"a rename, and other lines", layout{"clusters/apps.yaml": "\n\n" + apps("renamed", fields+", dependsOn: [renamed]")}, "", `"a":"first"`},
		{"a new file", layout{"one/sub/b.yaml": configMap("added")}, "one", "added"},
		{"a base", layout{"base.yaml": configMap("two") + "immutable: true"}, "two", "immutable"},
		{"a patch's file", layout{"p.yaml": configMap("two") + "data: {b: '${A}'}"}, "two", `"b":"first"`},
		{"a file of variables", layout{"two.env": "A=second"}, "two", `"b":"second"`},
		{"a variable", layout{"clusters/apps.yaml": apps("one", fields+", variables: {A: third}")}, "", `"b":"third"`},
		{"a namespace", layout{"clusters/apps.yaml": apps("one", strings.Replace(fields, ": x", ": z", 1))}, "two", `"namespace":"z"`},
		{"the fleet's name", layout{"clusters/fleet.yaml": strings.Replace(fleetOf("", "", ""), "test", "next", 1)}, "one two", `fleet":"next"`},
	} {
		maps.Copy(state, step.change)
		state.load(t, builder) // A commit that is never rendered costs nothing.
		r := state.load(t, builder)
		for _, cluster := range []string{"a", "b", "c"} {
			contains(t, linesOf(rendered(t, r, cluster).AllObjects()), step.holds)
		}
		if built := newBuilds(builder, seen); built != step.built {
			t.Errorf("%s: built %q, want %q", step.name, built, step.built)
		}
	}
	state["clusters/apps.yaml"] = appDocument("one", "path: one")
	state.load(t, builder)
	if len(builder.templates.byPath) != 1 || len(builder.templates.byPath["one"].values()) != 1 {
		t.Errorf("the cache holds more than the last build of the one App: %v", builder.templates.byPath)
	}
}

func TestClustersShareTheJSONOfEqualInputs(t *testing.T) {
	builder := New(Limits{})
	state := withApp("variables: {}", layout{
		"clusters/fleet.yaml": fleetOf("variables: {TIER: prod, UNUSED: 1}", "variables: {TIER: prod, UNUSED: 2}", "variables: {TIER: test}"),
		"web/a.yaml":          configMap("plain") + "---\n" + configMap("${TIER}"),
	})
	r := state.load(t, builder)
	a, b, c := rendered(t, r, "a").Apps[0].Objects, rendered(t, r, "b").Apps[0].Objects, rendered(t, r, "c").Apps[0].Objects
	shared := func(x, y object.Object) bool { return &x.JSON[0] == &y.JSON[0] }
	if !shared(a[0], b[0]) || !shared(a[0], c[0]) || !shared(a[1], b[1]) || c[1].Name != "test" {
		t.Errorf("got\n%s%s%s", linesOf(a), linesOf(b), linesOf(c))
	}
	children := builder.children
	builder.children = nil // using it would panic
	if next := rendered(t, state.load(t, builder), "a").Apps[0].Objects; !shared(a[1], next[1]) {
		t.Error("the next commit has a copy")
	}
	builder.children = children
}

func TestAnAppAtALimitFailsAlone(t *testing.T) {
	// Each level doubles the objects.
	state := withApp("", layout{"clusters/more.yaml": appDocument("other", "path: other.yaml"), "other.yaml": configMap("other"), "0/kustomization.yaml": "resources: [a.yaml]", "0/a.yaml": configMap("a")})
	for i := 1; i < 30; i++ {
		state[fmt.Sprint(i, "/kustomization.yaml")] = "resources: [l, r]"
		for _, side := range []string{"l", "r"} {
			state[fmt.Sprint(i, "/", side, "/kustomization.yaml")] = fmt.Sprintf("{namePrefix: %s, resources: [../../%d]}", side, i-1)
		}
	}
	state["web/kustomization.yaml"] = "resources: [../29]"
	builder, seen := New(Limits{}), map[*template]bool{}
	state.load(t, builder)
	builder.children.limits.Time = 3 * time.Second
	r := state.load(t, builder)
	result := rendered(t, r, "a")
	contains(t, result.Apps[1].Problems, `clusters/apps.yaml:5:14: App "web": web took longer than the time limit`)
	if !result.TimedOut() || len(result.Apps[0].Objects) != 1 || newBuilds(builder, seen) != "other.yaml web" {
		t.Fatalf("got %v", result.AllProblems())
	}

	state["other.yaml"] = configMap("hotfix")
	r = state.load(t, builder)
	if result = rendered(t, r, "a"); !result.TimedOut() || newBuilds(builder, seen) != "other.yaml" {
		t.Errorf("another App's commit waited for the slow one: %v", result.AllProblems())
	}
	r.ForgetTimeouts(time.Now())
	if len(builder.templates.byPath["web"].values()) > 0 {
		t.Error("the timeout is not tried again")
	}
	state["web/kustomization.yaml"] = "resources: [../1]"
	appJSON(t, rendered(t, state.load(t, builder), "a").Apps[1])

	huge := "${A" + strings.Repeat("//x/${A", 8) + strings.Repeat("}", 9)
	state["clusters/apps.yaml"] = appDocument("web", "path: web.yaml, variables: {A: "+strings.Repeat("x", 100)+"}")
	state["web.yaml"] = configMap("a") + "data: {a: '" + huge + "'}"
	result = rendered(t, state.load(t, New(Limits{Memory: 128 << 20})), "a")
	contains(t, result.Apps[1].Problems, `App "web": filling in the variables of web.yaml needed more than the memory limit`)
	contains(t, appJSON(t, result.Apps[0]), "hotfix")
}

func TestHooks(t *testing.T) {
	job := func(metadata, annotations string) string {
		return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {%s, annotations: {%s}}}\n", metadata, annotations)
	}
	const argo = "argocd.argoproj.io/hook: "
	state := withApp("", layout{
		"web/hooks.yaml": job("generateName: notify-", argo+"PreSync") + job("generateName: notify-", argo+"'PostSync, SyncFail'") +
			job("generateName: "+strings.Repeat("x", 70), argo+"Sync") + job("name: helm", "helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-weight: '-5'") +
			job("generateName: failed-", argo+"SyncFail") + job("name: drop", "helm.sh/hook: pre-delete") + job("name: skipped", argo+"Skip") + job("name: plain", ""),
		"web/a.yaml":      configMap("a"),
		"web/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: one}}",
	})
	builder := New(Limits{})
	app := rendered(t, state.load(t, builder), "a").Apps[0]
	var got []string
	for _, o := range app.Objects {
		if annotations := gjson.GetBytes(o.JSON, "metadata.annotations").Map(); o.Kind == "Job" {
			got = append(got, fmt.Sprint(o.Name, " ", annotations["argocd.argoproj.io/hook"], " ", annotations["argocd.argoproj.io/sync-wave"], " ", annotations["exclave.dev/hook-content"].Exists()))
		}
	}
	want := []string{"notify-presync PreSync  true", "notify-postsync PostSync  true", strings.Repeat("x", 58) + "-sync Sync  true", "helm PreSync -5 true", "plain   false"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff, app.Problems)
	}
	contains(t, app.Problems, `warning: App "web": Job "failed-syncfail": this Argo CD hook (SyncFail) is left out`, `Job "drop": this Helm hook (pre-delete) is left out`)

	hook := func(app App) string {
		return string(app.Objects[slices.IndexFunc(app.Objects, func(o object.Object) bool { return o.Name == "helm" })].JSON)
	}
	for _, step := range []struct {
		name      string
		change    layout
		runsAgain bool
	}{
		{"a rename", layout{"clusters/apps.yaml": appDocument("shop", "path: web")}, false},
		{"a move between files", layout{"web/a.yaml": "", "web/z.yaml": configMap("a")}, false},
		{"a Secret's data", layout{"web/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: two}}"}, false},
		{"another object", layout{"web/z.yaml": configMap("b")}, true},
	} {
		maps.Copy(state, step.change)
		if again := hook(rendered(t, state.load(t, builder), "a").Apps[0]) != hook(app); again != step.runsAgain {
			t.Errorf("%s: the hook changed: %t", step.name, again)
		}
	}
	state["web/hooks.yaml"] = job("name: a", argo+"PreSinc")
	contains(t, rendered(t, state.load(t, builder), "a").Apps[0].Problems, `web/hooks.yaml:2:`, `Argo CD has no hook "PreSinc"; did you mean "PreSync"?`)
}
