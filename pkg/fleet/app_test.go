package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

const pinnedApp = header + `kind: App
metadata: {name: web}
spec:
  clusters: {}
  path: clusters/web
  ref: 0123456
  variables: {VERSION: 1.10, MODE: 0644, DEBUG: True, TIER: app}
  variablesFiles: [clusters/values.yaml]
  images: [{name: web, newName: example.com/web, digest: "sha256:01"}]
  patches: [{path: clusters/all.yaml}]
  drift: {ignore: []}
  overrides:
    - {clusters: {matchLabels: {region: eu}}, ref: HEAD, variables: {TIER: eu}, suspend: true}
    - {clusters: {names: [paris, ohio]}, images: [{name: web, newTag: 2.0}], patches: [{path: clusters/some.yaml}]}
    - {clusters: {names: [ohio]}, ref: 1234e56, suspend: false}
`

func describe(app fleet.ClusterApp) string {
	origin := func(o fleet.Origin) string {
		if o.Layer == fleet.FromOverride {
			return fmt.Sprint("#", o.Override)
		}
		return string(o.Layer)
	}
	tier, image := app.Variables()["TIER"], app.Images()[0]
	return fmt.Sprintf("ref %q by %s, suspend %t by %s, tier %s by %s, image %s:%s@%s by %s, %d patches, prune %s, drift %v",
		app.Ref, origin(app.RefFrom), app.Suspend, origin(app.SuspendFrom), tier.Value, origin(tier.From),
		image.NewName, image.NewTag, image.Digest, origin(image.From), len(app.Patches()), app.Prune, app.Drift)
}

func TestOverridesApplyInOrder(t *testing.T) {
	const foreign = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	f := mustLoad(t, withBase(map[string]string{
		"clusters/apps.yaml": pinnedApp, "clusters/web/a.yaml": foreign, "clusters/values.yaml": foreign, "clusters/all.yaml": foreign, "clusters/some.yaml": foreign,
		"clusters/more.cue": `package fleet
clusters: ohio: spec: {suspend: true, prune: "Never", variables: {TIER: "cluster", ZONE: 2}, drift: {mode: "Report", ignore: [{paths: ["/a"]}]}}`,
	}))
	for cluster, want := range map[string]string{
		"hub":   `ref "0123456" by App, suspend false by App, tier app by App, image example.com/web:@sha256:01 by App, 1 patches, prune Guarded, drift {Repair []}`,
		"paris": `ref "" by #0, suspend true by #0, tier eu by #0, image example.com/web:2.0@ by #1, 2 patches, prune Guarded, drift {Repair []}`,
		"ohio":  `ref "1234e56" by #2, suspend true by Cluster, tier app by App, image example.com/web:2.0@ by #1, 2 patches, prune Never, drift {Report []}`,
	} {
		app, _ := f.AppIn("web", cluster)
		if got := describe(app); got != want {
			t.Errorf("%s:\n got %s\nwant %s", cluster, got, want)
		}
	}
	got := map[string]string{}
	for name, variable := range f.AppsIn("ohio")[0].Variables() {
		got[name] = variable.Value
	}
	want := map[string]string{"VERSION": "1.10", "MODE": "0644", "DEBUG": "True", "TIER": "app", "ZONE": "2", "EXCLAVE_CLUSTER": "ohio"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAppsInCUE(t *testing.T) {
	f := loadCUE(t, `
apps: [_]: spec: path: "app"
apps: b: spec: {clusters: {}, variables: {}}
apps: a: spec: {clusters: matchLabels: region: "eu", rollout: soak: "\(apps.b.spec.health.timeout)"}
apps: c: spec: {clusters: names: ["hub"], variablesFiles: []}`)
	var got []string
	for _, cluster := range []string{"paris", "hub", "none"} {
		for _, app := range f.AppsIn(cluster) {
			got = append(got, fmt.Sprint(cluster, " ", app.Name, " ", app.App.Substitutes(), app.Health.Wait, app.Rollout.Soak.Duration, " ", app.Rollout.OnFailure))
		}
	}
	want := []string{"paris a false true 5m0s Halt", "paris b true true 0s Halt", "hub b true true 0s Halt", "hub c true true 0s Halt"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, missing := range [][2]string{{"a", "hub"}, {"none", "hub"}, {"b", "none"}} {
		if _, found := f.AppIn(missing[0], missing[1]); found {
			t.Errorf("%s is in %s", missing[0], missing[1])
		}
	}
}

func TestLimitOfApps(t *testing.T) {
	var apps strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&apps, "---\n%skind: App\nmetadata: {name: app-%d}\nspec: {path: app, clusters: {names: [hub]}}\n", header, i)
	}
	_, problems := fleet.Load(withBase(map[string]string{"clusters/apps.yaml": apps.String()}), "clusters")
	if len(problems) != 1 || !strings.Contains(problems[0].Message, `Cluster "hub": it has more than the limit of 1,000 Apps`) {
		t.Error(lines(problems))
	}
}
