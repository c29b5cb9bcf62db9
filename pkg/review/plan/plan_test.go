package plan

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// revision is a fleet in CUE, and the manifests of app.yaml.
type revision struct{ cue, app string }

const (
	header = "package fleet\nimport \"list\"\nfleet: spec: image: \"x:\\(list.Sum([1]))\"\nfleet: metadata: name: *\"shops\" | string\n"
	linked = `clusters: {hq: {}, shop: {}}
peerings: p: spec: {home: "hq", hosts: names: ["shop"]}
`
	offloaded = linked + `policies: p: spec: {home: "hq", namespaces: ["pay"]}` + "\n"
	withApp   = `clusters: hq: spec: manifests: ["app.yaml"]` + "\n"
)

func planOf(t *testing.T, before, after revision, apps ...string) *Plan {
	t.Helper()
	builder := build.New(build.Limits{Parallel: 1})
	load := func(r revision) *build.Repository {
		dir := t.TempDir()
		if err := errors.Join(os.Mkdir(filepath.Join(dir, "clusters"), 0o700),
			os.WriteFile(filepath.Join(dir, "clusters/fleet.cue"), []byte(header+r.cue), 0o600),
			os.WriteFile(filepath.Join(dir, "app.yaml"), []byte(r.app), 0o600)); err != nil {
			t.Fatal(err)
		}
		repository, err := builder.Load(t.Context(), dir, "clusters", nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = repository.Close() })
		return repository
	}
	in := Input{Base: load(before), BaseName: "main", Head: load(after), Apps: apps, Chosen: func(*fleet.Cluster) bool { return true }}
	if in.Head.Fleet == nil {
		t.Fatal(in.Head.Problems)
	}
	p, problems, err := Compare(t.Context(), in)
	if p == nil {
		t.Fatal(problems, err)
	}
	return p
}

func manifest(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %q}, %s}\n", apiVersion, kind, name, rest)
}

func configMaps(n int) (text string) {
	for i := range n {
		text += manifest("v1", "ConfigMap", fmt.Sprint("c", i), "")
	}
	return text
}

func role(kind, rules string) string {
	return manifest("rbac.authorization.k8s.io/v1", kind, "r", "rules: ["+rules+"]") + binding(kind+"Binding", kind, "r")
}

func binding(kind, roleKind, role string) string {
	return manifest("rbac.authorization.k8s.io/v1", kind, "b",
		fmt.Sprintf("roleRef: {kind: %s, name: %s}, subjects: [{kind: ServiceAccount, name: bot, namespace: pay}]", roleKind, role))
}

// expect takes what a plan says, and after a "-" what it must not.
func expect(t *testing.T, text string, wants []string) {
	t.Helper()
	for _, want := range wants {
		if unwanted, not := strings.CutPrefix(want, "-"); not && !strings.HasPrefix(want, "- ") {
			if strings.Contains(text, unwanted) {
				t.Errorf("do not want %q in\n%s", unwanted, text)
			}
		} else if !strings.Contains(text, want) {
			t.Errorf("want %q in\n%s", want, text)
		}
	}
}

func TestPlans(t *testing.T) {
	const (
		getPods    = `{apiGroups: [""], resources: [pods], verbs: [get]}`
		allPods    = `{apiGroups: [""], resources: [pods], verbs: ["*"]}`
		getSecrets = `{apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [db]}`
		globbed    = linked + withApp + `policies: p: spec: {home: "hq", namespaces: ["team-*"]}`
		onwards    = `clusters: far: {}
peerings: q: spec: {home: "shop", hosts: names: ["far"]}
policies: q: spec: {home: "shop", namespaces: ["pay"]}
`
	)
	namespace := func(name string) string { return manifest("v1", "Namespace", name, "") }
	state := func(s string) revision { return revision{cue: offloaded + `clusters: shop: spec: state: "` + s + `"`} }
	for name, test := range map[string]struct {
		before, after revision
		want          []string
	}{
		"nothing but positions": {revision{offloaded + withApp, configMaps(1)}, revision{"\n\n" + withApp + offloaded, "# moved\n" + configMaps(1)}, []string{"No changes from main."}},
		"a new offload":         {revision{cue: linked}, revision{cue: offloaded}, []string{"! The Secrets of namespace pay at hq can now reach shop.", "+ OffloadPolicy p", "-! In "}},
		"a chain of links":      {revision{cue: offloaded}, revision{cue: offloaded + onwards}, []string{"pay at hq can now reach far, through shop.", "-reach shop"}},
		"a new namespace under an old glob": {
			revision{globbed, namespace("team-a")}, revision{globbed, namespace("team-a") + namespace("team-b")},
			[]string{"The Secrets of namespace team-b at hq can now reach shop."},
		},
		"a glob narrows to a name": {
			revision{globbed, namespace("x")}, revision{strings.Replace(globbed, "team-*", "team-a", 1), namespace("x")},
			[]string{"-can now reach", "Pods of namespaces team-* at hq can no longer start in shop"},
		},
		"draining": {state("Active"), state("Draining"), []string{"! All offloaded pods in shop are drained", `state: "Active" -> "Draining"`}},
		"lost":     {state("Active"), state("Lost"), []string{"force-deleted at home", "Outside the waves (Lost): shop"}},
		"retired":  {state("Active"), state("Retired"), []string{"can no longer start in shop", "deleted once their pods have gone: exclave-shop", "= Namespace pay stays"}},
		"a cluster leaves": {
			revision{withApp + "clusters: b: {}", configMaps(2)}, revision{cue: "clusters: b: {}"},
			[]string{"Exclave stops managing hq", "-- ConfigMap"},
		},
		"a taint that evicts": {
			revision{cue: offloaded}, revision{cue: offloaded + `peerings: p: spec: nodes: taints: [{key: "k", effect: "NoExecute"}]`},
			[]string{"NoExecute taint evicts the pods that do not tolerate it from exclave-shop"},
		},
		"a guardrail goes": {revision{cue: offloaded + `guardrails: eu: spec: apiAccess: ["Home"]`}, revision{cue: offloaded}, []string{"! Guardrail eu is removed."}},
		"a new fleet name": {revision{cue: linked}, revision{cue: linked + `fleet: metadata: name: "new"`}, []string{"renamed from shops to new"}},
		"one of twenty":    {revision{withApp, configMaps(20)}, revision{withApp, configMaps(19)}, []string{"! Deleted in hq: ConfigMap c19.", "-holds back"}},
		"all of twenty":    {revision{withApp, configMaps(20)}, revision{cue: "clusters: hq: {}"}, []string{"prune: Guarded holds back ConfigMap c0", "20 of 20", "hq: 20 held back", "-Deleted"}},
		"a namespace":      {revision{withApp, configMaps(1) + namespace("x")}, revision{withApp, configMaps(1)}, []string{"holds back Namespace x"}},
		"a namespace under Always": {
			revision{withApp, configMaps(1) + namespace("x")}, revision{withApp + `clusters: hq: spec: prune: "Always"`, configMaps(1)},
			[]string{"! Data is deleted in hq, with Namespace x.", "prune becomes Always"},
		},
		"another API version": {
			revision{withApp, manifest("autoscaling/v1", "HorizontalPodAutoscaler", "a", "")}, revision{withApp, manifest("autoscaling/v2", "HorizontalPodAutoscaler", "a", "")},
			[]string{"hq: 1 changed\n", "-Risks"},
		},
		"a right gained and one lost": {
			revision{withApp, role("Role", getPods)}, revision{withApp, role("Role", getSecrets)},
			[]string{"! In hq, account pay/bot gains, in namespace default, the right to get secrets named db.", "- account pay/bot loses, in namespace default, the right to get pods"},
		},
		"a wildcard narrows":    {revision{withApp, role("Role", allPods)}, revision{withApp, role("Role", getPods)}, []string{"-gains", "loses, in namespace default, the right to do anything to pods"}},
		"cluster-wide narrows":  {revision{withApp, role("ClusterRole", getPods)}, revision{withApp, role("Role", getPods)}, []string{"-gains", "loses, in the whole cluster"}},
		"a role that Git lacks": {revision{withApp, configMaps(1)}, revision{withApp, configMaps(1) + binding("ClusterRoleBinding", "ClusterRole", "cluster-admin")}, []string{"gains, in the whole cluster, all the rights of ClusterRole cluster-admin."}},
		"a binding that Never keeps": {
			revision{withApp + `clusters: hq: spec: prune: "Never"`, configMaps(1) + role("Role", getPods)}, revision{withApp + `clusters: hq: spec: prune: "Never"`, configMaps(1)},
			[]string{"-loses", "prune is Never"},
		},
		"aggregation into view": {
			revision{withApp, configMaps(1)},
			revision{withApp, configMaps(1) + "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: x, labels: {rbac.authorization.k8s.io/aggregate-to-view: true}}, rules: [" + getSecrets + "]}"},
			[]string{"! In hq, anyone bound to view or above gains"},
		},
		"waves": {
			revision{cue: "clusters: {hq: {}, b: {}, c: {}, same: {}}"},
			revision{withApp + `clusters: {same: {}, hq: spec: wave: 10, b: spec: wave: 2, c: spec: suspend: true}`, configMaps(1)},
			[]string{"Wave 2: b\n  Wave 10: hq\n  Outside the waves (suspended", "3 of 4 clusters"},
		},
		"an invalid base":       {revision{cue: "clusters: hq: spec: wave: true"}, revision{withApp, configMaps(1)}, []string{"! The fleet at main does not validate (clusters/fleet.cue:5:", "+ ConfigMap c0"}},
		"an unbuildable base":   {revision{withApp, "{"}, revision{withApp, configMaps(1)}, []string{"! The base does not build for hq (app.yaml:1:1)"}},
		"a change deep in text": {revision{withApp, manifest("v1", "ConfigMap", "a", "data: {k: "+strings.Repeat("x", 500)+"old}")}, revision{withApp, manifest("v1", "ConfigMap", "a", "data: {k: "+strings.Repeat("x", 500)+"new}")}, []string{`xold" -> ...x`, `xnew"`}},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, strings.Join(planOf(t, test.before, test.after).Text(), "\n"), test.want)
		})
	}
}

func TestSecretsStaySecret(t *testing.T) {
	secret := func(value string) revision {
		return revision{
			withApp + `clusters: hq: spec: patches: [{target: kind: "Secret", patch: "- {op: add, path: /stringData/b, value: ` + value + `}"}]`,
			"{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {copy: " + value + "}}, stringData: {a: " + value + "}, data: {c: " + value + "}}",
		}
	}
	p := planOf(t, secret("marker1"), secret("marker2"))
	all := strings.Join(p.Text(), "\n") + p.Markdown() + identity(p)
	if strings.Contains(all, "marker") || !strings.Contains(all, "stringData.a: changed") {
		t.Error(all)
	}
}

func TestTwoHundredShopsReadAsOne(t *testing.T) {
	shops := func(namespaces string) revision {
		return revision{withApp + `for i in list.Range(0, 200, 1) {clusters: "shop-\(i)": {}}
peerings: p: spec: {home: "hq", hosts: {}, agent: runIn: "Host"}
policies: p: spec: {home: "hq", apiAccess: "Host", namespaces: [` + namespaces + `]}`,
			strings.ReplaceAll(role("Role", `{apiGroups: [""], resources: [pods], verbs: [get]}`), "metadata: {", "metadata: {namespace: pay, ")}
	}
	p := planOf(t, shops(`"web"`), shops(`"web", "pay"`))
	lines := p.Text()
	if len(p.Groups) != 2 || len(p.Groups[1].Clusters) != 200 || len(p.Risks) != 2 || len(p.Risks[0].Clusters) != 200 || len(lines) > 50 {
		t.Errorf("%d groups and %d risks in\n%s", len(p.Groups), len(p.Risks), strings.Join(lines[:min(60, len(lines))], "\n"))
	}
}
