package build

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const patchedApp = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, labels: {tier: front}},
  spec: {template: {spec: {containers: [{name: main, image: "web:1"}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, annotations: {team: a}}, data: {a: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: ` + marker + `}}
`

// A Cluster's patches give what the same patches give in a kustomization.
func TestPatchesAgreeWithKustomize(t *testing.T) {
	builder := New(Limits{})
	for _, patches := range []string{
		`{patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {template: {spec: {containers: [{name: sidecar}]}}}}"}`,
		`{patch: "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}, $patch: delete}"}`,
		`{target: {kind: Config.*}, patch: "{kind: x, metadata: {name: x}, $patch: delete}"}`,
		`{target: {labelSelector: tier=front}, patch: "- {op: add, path: /spec/replicas, value: 3}"}`,
		`{target: {annotationSelector: team=a}, patch: "{kind: x, metadata: {name: x, labels: {picked: a}}}"}, {target: {labelSelector: picked}, patch: "- {op: remove, path: /data}"}`,
		`{target: {name: settings}, patch: "- {op: replace, path: /metadata/name, value: renamed}"}, {target: {name: settings}, patch: "- {op: add, path: /data/c, value: d}"}`,
		`{target: {namespace: shop, group: apps, version: v1}, patch: "{kind: x, metadata: {name: x}, spec: {paused: true}}"}`,
	} {
		r := load(t, builder, repositoryOf(t, layout{
			"clusters/fleet.yaml":  fleetOf("manifests: [k/app.yaml], patches: ["+patches+"]", "manifests: [k]"),
			"k/app.yaml":           patchedApp,
			"k/kustomization.yaml": "sortOptions: {order: fifo}\nresources: [app.yaml]\npatches: [" + patches + "]",
		}))
		if got, want := jsonOf(t, r, "a"), jsonOf(t, r, "b"); got != want {
			t.Errorf("%s gave\n%swant\n%s", patches, got, want)
		}
	}
}

func TestPatchMistakes(t *testing.T) {
	builder := New(Limits{})
	for patch, want := range map[string]string{
		`{path: gone.yaml}`: "gone.yaml does not exist",
		`{patch: "{apiVersion: v1, kind: ConfigMap, metadata: {name: setings}}"}`:               "names no object",
		`{target: {kind: Deploymnet}, patch: "- {op: remove, path: /spec}"}`:                    "warning: this patch's target matches no object",
		`{patch: "- {op: remove, path: /spec}"}`:                                                "needs a target",
		`{target: {kind: Nothing}, patch: "a: [b"}`:                                             "line 1 of this patch",
		`{target: {kind: Secret}, patch: "stringData: {a: ` + marker + `}"}`:                    "neither a JSON patch",
		`{target: {kind: Secret}, patch: "- {op: test, path: /stringData/password, value: x}"}`: `fails on Secret "db"`,
		`{target: {kind: Secret}, patch: "{kind: x, metadata: {name: x}, stringData: [x]}"}`:    `fails on Secret "db"`,
		`{target: {kind: Secret}, patch: "- {op: remove, path: /metadata}"}`:                    `fails on Secret "db"`,
	} {
		_, problems := renderOf(t, load(t, builder, repositoryOf(t, layout{
			"clusters/fleet.yaml": fleetOf("manifests: [app], patches: [" + patch + "]"), "app/a.yaml": patchedApp,
		})), "a")
		contains(t, problems, "clusters/fleet.yaml:3:", want)
	}
}

func edgeWith(t *testing.T, cue string) *Repository {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../examples/edge")); err != nil {
		t.Fatal(err)
	}
	return load(t, New(Limits{}), layout{"clusters/patches.cue": "package fleet\n" + cue}.writeTo(t, dir))
}

func TestPatchesReachGeneratedObjectsAndKeepTheMarks(t *testing.T) {
	r := edgeWith(t, `clusters: hq: spec: patches: [{target: kind: "Node|Role", patch: "- {op: add, path: /metadata/labels, value: {only: this}}"}]`)
	objects, problems := renderOf(t, r, "hq")
	var nodes int
	for _, o := range objects {
		contains(t, string(o.JSON), `"exclave.dev/fleet":"stores"`)
		if o.Kind == "Node" && o.Generated {
			nodes++
			contains(t, string(o.JSON), `"only":"this"`, `"exclave.dev/link"`)
		}
	}
	if nodes != 3 {
		t.Errorf("%d nodes, want 3; %v", nodes, problems)
	}
}

func TestMirrorFollowsTheHomesPatches(t *testing.T) {
	const patch = `clusters: hq: spec: patches: [{target: {kind: "Role", name: "till"}, patch: "- {op: replace, path: /rules/0/resources, value: [%s]}"}]`
	if got := jsonOf(t, edgeWith(t, fmt.Sprintf(patch, "podtemplates, patched")), "store-lyon"); !strings.Contains(got, "patched") {
		t.Errorf("the mirror ignores the patch:\n%s", got)
	}
}
