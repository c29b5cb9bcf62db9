package build

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/test/secrets"
)

// largeKustomization has enough objects in a folder to be built in groups. Its pods all use one generated Secret.
func largeKustomization(dir, more string) layout {
	files, kustomization := layout{dir + "/v.env": "a=b"}, "secretGenerator: [{name: db, envs: [v.env]}]\nresources: ["
	for i := range 35 {
		files[fmt.Sprintf("%s/%d.yaml", dir, i)] = configMap(fmt.Sprint("app-", i)) + fmt.Sprintf(
			"---\n{apiVersion: v1, kind: Pod, metadata: {name: app-%d}, spec: {containers: [{name: c, image: web, envFrom: [{configMapRef: {name: app-%[1]d}}, {secretRef: {name: db}}]}]}}\n", i)
		kustomization += fmt.Sprint(i, ".yaml, ")
	}
	files[dir+"/kustomization.yaml"] = kustomization + more + "]\n"
	return files
}

func memosOf(b *Builder) (memos [][]byte) {
	parts := b.parts.values()
	for _, more := range b.manifests {
		parts = append(parts, more...)
	}
	for _, p := range parts {
		memos = append(memos, p.Memo)
	}
	for _, templates := range b.templates.byPath {
		for _, t := range templates.values() {
			memos = append(memos, t.memo)
		}
	}
	return memos
}

// The same repository is built in groups, commit after commit, and whole. A validator, which changes nothing, forces that.
func TestGroupsGiveAWholeBuildsObjectsPlacesAndProblems(t *testing.T) {
	t.Parallel()
	const forcesWhole = "validators: ['{apiVersion: builtin, kind: LabelTransformer, metadata: {name: none}}']\n"
	asApp := fleetOf("") + everywhere("web", `path: app, namespace: shop, components: [extra], images: [{name: web, newTag: "2"}], variables: {size: "1"},
  patches: [{target: {kind: Pod, name: app-3}, patch: "[{op: add, path: /spec/hostname, value: three}]"}]`)
	for name, fleet := range map[string]string{"manifests": fleetOf("manifests: [app]"), "App": asApp} {
		t.Run(name, func(t *testing.T) {
			files := largeKustomization("app", "marked.yaml")
			kustomization := files["app/kustomization.yaml"]
			files["clusters/fleet.yaml"] = fleet
			files["app/marked.yaml"] = configMap("marked") + "  annotations: {argocd.argoproj.io/sync-wave: first}\n"
			files["extra/kustomization.yaml"] = "kind: Component\nhelmCharts: [{name: c, releaseName: r}]"
			files["extra/charts/c/Chart.yaml"] = "{apiVersion: v2, name: c, version: 1.0.0}"
			files["extra/charts/c/templates/a.yaml"] = "{apiVersion: v1, kind: Pod, metadata: {name: chart}, spec: {containers: [{name: c, image: web, envFrom: [{secretRef: {name: db}}]}]}}"
			inGroups, whole := New(Limits{}), New(Limits{})
			groupsDir, wholeDir := files.writeTo(t, t.TempDir()), files.writeTo(t, t.TempDir())
			for _, commit := range []struct {
				edit layout
				want string
			}{
				{layout{}, "app/marked.yaml:5:17: warning"},
				{layout{"app/1.yaml": "# moved down\n" + configMap("app-1") + "data: {size: '${size}'}\n"}, "app/marked.yaml:5:17: warning"},
				{layout{"app/2.yaml": "kind: [\n"}, "app/2.yaml:1"},
				{layout{"app/2.yaml": configMap("app-7")}, "already registered id"},
				{layout{"app/2.yaml": configMap("app-2"), "app/v.env": "a=c"}, "app/marked.yaml:5:17: warning"},
			} {
				commit.edit.writeTo(t, groupsDir)
				commit.edit.writeTo(t, wholeDir)
				layout{"app/kustomization.yaml": kustomization + forcesWhole}.writeTo(t, wholeDir)
				got, want := rendered(t, load(t, inGroups, groupsDir), "a"), rendered(t, load(t, whole, wholeDir), "a")
				if diff := cmp.Diff(want.AllObjects(), got.AllObjects()) + cmp.Diff(want.AllProblems(), got.AllProblems()); diff != "" {
					t.Errorf("after %v, -whole +groups:\n%s", commit.edit, diff)
				}
				contains(t, got.AllProblems(), commit.want)
				if len(bytes.Join(memosOf(inGroups), nil)) == 0 || len(bytes.Join(memosOf(whole), nil)) > 0 {
					t.Errorf("after %v, both were built the same way", commit.edit)
				}
			}
		})
	}
}

func TestNoMemoHoldsADecryptedValue(t *testing.T) {
	t.Parallel()
	files := largeKustomization("app", "s.yaml")
	files["app/s.yaml"], files["app/v.env"] = secrets.Text(t, "other.yaml"), secrets.Text(t, "vars.env")
	files["clusters/fleet.yaml"] = fleetOf("manifests: [app]", "") + appDocument("web", "clusters: {names: [b]}, path: app")
	builder, encoded := builderWith(t, false, "a", "b"), base64.StdEncoding.EncodeToString([]byte("canary7f3a-variable"))
	r := files.load(t, builder)
	for _, cluster := range []string{"a", "b"} {
		objects := renderAll(t, r, cluster).AllObjects()
		contains(t, textOf(objects, asItIs), encoded, "canary7f3a", `"secretRef":{"name":"db-`)
	}
	memos := string(bytes.Join(memosOf(builder), nil))
	if !strings.Contains(memos, "app-34") || strings.Contains(memos, "canary7f3a") || strings.Contains(memos, encoded) {
		t.Error("there is no memo, or one has a secret")
	}
}

func TestAMemoRefusesNoBuild(t *testing.T) {
	t.Parallel()
	for name, fleet := range map[string]string{"manifests": fleetOf("manifests: [app]"), "App": fleetOf("") + everywhere("web", "path: app")} {
		t.Run(name, func(t *testing.T) {
			files := largeKustomization("app", "large.yaml")
			files["clusters/fleet.yaml"] = fleet
			files["app/large.yaml"] = configMap("large") + "data: {large: " + strings.Repeat("x", 700<<10) + "}"
			builder := New(Limits{})
			builder.mostHeld = 1 << 20
			contains(t, linesOf(rendered(t, load(t, builder, files.writeTo(t, t.TempDir())), "a").AllObjects()), `"name":"app-34"`)
			if kept := len(bytes.Join(memosOf(builder), nil)); kept > 0 {
				t.Errorf("%d bytes of memos are kept, past their room", kept)
			}
		})
	}
}
