package plan

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/test/must"
)

func TestPlansByApp(t *testing.T) {
	const clusters = "clusters: {a: {}, b: spec: wave: 1}\n"
	app := func(name, more string) string {
		return "apps: " + name + `: spec: {clusters: {}, path: "app.yaml", ` + more + "}\n"
	}
	web := func(more string) revision { return revision{clusters + app("web", more), configMaps(2)} }
	two := func(manifests string) revision {
		return revision{clusters + app("one", `namespace: "one", prune: "Always"`) + app("two", `namespace: "two"`), manifests}
	}
	small := clusters + app("one", `namespace: "one"`) + app("two", `namespace: "two"`)
	const account = `serviceAccount: {namespace: "team", name: "deployer"}`
	for name, test := range map[string]struct {
		before, after revision
		chosen        fleet.AppChoice
		want          []string
	}{
		"nothing but positions": {web(`overrides: [{clusters: {}, images: [{name: "x", newTag: "1"}]}]`), web("\n\n" + `overrides: [{clusters: {}, images: [{name: "x", newTag: "1"}]}]`), nil, []string{"No changes"}},
		"a new App": {revision{cue: clusters}, web(""), nil, []string{
			"+ App web", "App web in 2 clusters alike (a and b): 2 added\n  + is new here\n  + ConfigMap c0", "Wave 0: a", "changes in 2 of 2 clusters"}},
		"an App leaves one cluster": {web(""), web(`clusters: names: ["a"]`), nil, []string{"App web in b: 2 pruned\n  - no longer goes here", "! Deleted in b: ConfigMap c0 and", "changes in 1 of 2"}},
		"a rename": {web(""), revision{clusters + app("shop", ""), configMaps(2)}, nil, []string{
			"~ App shop\n      name: \"web\" -> \"shop\"", "App shop in 2 clusters alike (a and b): no objects change", "0 risks", "-ConfigMap", `-"prune"`}},
		"a rename, chosen by its old name": {web(""), revision{clusters + app("shop", ""), configMaps(1)}, fleet.AppChoice{"web"}, []string{"App shop in 2 clusters alike (a and b): 1 pruned"}},
		"a move from the manifests": {revision{clusters + `clusters: a: spec: manifests: ["app.yaml"]`, configMaps(20)}, revision{clusters + app("web", `clusters: names: ["a"]`), configMaps(20)}, nil, []string{
			"App web in a: no objects change", "= takes over 20 objects from manifests, in place", "0 risks", "-ConfigMap"}},
		"each App has its own prune guard": {two(configMaps(12)), two(configMaps(2)), nil, []string{
			"App one in 2 clusters alike (a and b): 10 pruned", "App two in 2 clusters alike (a and b): 10 held back", "prune: Guarded holds back ConfigMap two/c10", "removes 10 of 12", "changes in 2 of 2"}},
		"Apps that leave are guarded together": {revision{small, configMaps(6)}, revision{cue: clusters}, nil, []string{"App one in 2 clusters alike (a and b): 6 held back", "12 of the cluster's 12", "-pruned"}},
		"and go under their Cluster's Always":  {revision{small, configMaps(6)}, revision{cue: clusters + `clusters: a: spec: prune: "Always"`}, nil, []string{"App two in a: 6 pruned", "App two in b: 6 held back"}},
		"--app": {two(configMaps(1)), two(configMaps(1) + role("Role", `{apiGroups: [""], resources: [pods], verbs: [get]}`)), fleet.AppChoice{"two"}, []string{
			"App two in", "gains, in namespace two", "-App one", "-namespace one"}},
		"--app manifests": {two(configMaps(1)), two(configMaps(2)), fleet.AppChoice{"manifests"}, []string{"No changes"}},
		"settings": {web(""), web(`rollout: soak: "1h", prune: "Always"`), nil, []string{
			"~ its settings", `rollout.soak: "0s" -> "1h0m0s"`, "App web or was held back for it is deleted"}},
		"what all Apps inherit is said once": {web(""), revision{web("").cue + `clusters: a: spec: {prune: "Never", suspend: true}`, configMaps(2)}, nil, []string{"~ its Cluster document", "-App web"}},
		"an account is dropped":              {web(account), web(""), nil, []string{"! In a and b, App web is no longer limited to the rights of account team/deployer."}},
		"a suspended App": {web("suspend: true"), revision{web("suspend: true").cue, configMaps(3)}, nil, []string{
			"= is suspended, so nothing is written yet", "Outside the waves (the Apps that change are suspended): a and b", "-Wave 0"}},
		"a base that does not build": {revision{web("").cue, "kind: ["}, web(""), nil, []string{"! At the base, App web does not build for a and b", "2 added"}},
		"variables and patches stay hidden": {web(""), revision{clusters + `clusters: a: spec: variables: K: "hunter2"` + "\n" +
			app("web", `overrides: [{clusters: {}, variables: name: "hunter2", patches: [{patch: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c0}} # hunter2"}]}]`), configMaps(2)}, nil,
			[]string{"overrides[0].variables", "overrides[0].patches", "variables.K", "-hunter2"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := planOf(t, test.before, test.after, test.chosen...)
			encoded, err := json.Marshal(p)
			must.Succeed(t, err)
			expect(t, strings.Join(p.Text(), "\n")+"\n"+string(encoded), test.want)
		})
	}
}
