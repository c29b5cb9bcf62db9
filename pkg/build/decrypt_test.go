package build

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/build/sops"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/secrets"
)

func everywhere(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: exclave.dev/v1alpha1, kind: App, metadata: {name: %s}, spec: {clusters: {}, %s}}\n", name, spec)
}

func builderWith(t *testing.T, review bool, keys ...string) *Builder {
	b := New(Limits{})
	b.Review = review
	if keys != nil {
		b.Keys.AgeFiles = []string{secrets.KeyFile(t, keys...)}
	}
	return b
}

func renderAll(t *testing.T, r *Repository, cluster string) Rendered {
	t.Helper()
	rendered, err := r.Render(t.Context(), cluster, nil)
	if err != nil {
		t.Fatal(err)
	}
	secrets.CheckHidden(t, "a problem", fmt.Sprint(rendered.AllProblems()))
	return rendered
}

func textOf(objects []object.Object, form func(object.Object) object.Object) string {
	var text strings.Builder
	for _, o := range objects {
		fmt.Fprintf(&text, "%s\n", form(o).JSON)
	}
	return text.String()
}

func asItIs(o object.Object) object.Object { return o }

func TestEveryReadIsDecryptedAndHidden(t *testing.T) {
	t.Parallel()
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}, data: {plain: shown}}\n"
	const user = "{apiVersion: v1, kind: Pod, metadata: {name: user}, spec: {containers: [{name: c, image: shown, envFrom: [{secretRef: {name: db}}]}]}}\n"
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	secret, patch, whole, variables := secrets.Text(t, "secret.yaml"), secrets.Text(t, "patch.yaml"), secrets.Text(t, "whole.yaml"), secrets.Text(t, "vars.env")
	asApp := func(spec string) string { return fleetOf("") + everywhere("web", "path: app, "+spec) }
	substituted := strings.Replace(settings, "plain: shown", `plain: shown, loud: "${PASSWORD^^}", part: "${PASSWORD:0:12}"`, 1)
	keyed, keyless := builderWith(t, false, "a", "b"), builderWith(t, true)
	for name, c := range map[string]struct {
		files layout
		want  []string
	}{
		"manifest":        {layout{"app/s.yaml": secret}, []string{`"password":"canary7f3a-first"`, encoded("canary7f3a-token")}},
		"joined by hand":  {layout{"app/s.yaml": secret + "---\n" + user + "---\n" + secrets.Text(t, "other.yaml")}, []string{`"name":"db"`, `"name":"other"`, "canary7f3a-user"}},
		"encrypted whole": {layout{"app/s.yaml": whole}, []string{`"name":"whole"`, "canary7f3a-first"}},
		"resource":        {layout{"app/kustomization.yaml": "resources: [s.yaml]\nnamePrefix: p-", "app/s.yaml": secret}, []string{`"p-db"`, "canary7f3a-first"}},
		"patch":           {layout{"app/kustomization.yaml": "resources: [c.yaml]\npatches: [{path: p.yaml}]", "app/c.yaml": settings, "app/p.yaml": patch}, []string{"canary7f3a-patch"}},
		"patch encrypted whole": {
			layout{"app/kustomization.yaml": "resources: [c.yaml]\npatches: [{path: p.yaml}]", "app/c.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: whole, namespace: default}}", "app/p.yaml": whole},
			[]string{"canary7f3a-first"},
		},
		"generators": {
			layout{"app/kustomization.yaml": "resources: [u.yaml]\nsecretGenerator: [{name: db, envs: [v.env], files: [key.bin]}]", "app/u.yaml": user, "app/v.env": variables, "app/key.bin": secrets.Text(t, "key.bin")},
			[]string{encoded("canary7f3a-variable"), encoded("canary7f3a-binary\xff\n"), `"secretRef":{"name":"db-`},
		},
		"Cluster's patch": {layout{"clusters/fleet.yaml": fleetOf("manifests: [app], patches: [{path: p.yaml}]"), "app/c.yaml": settings, "p.yaml": patch}, []string{"canary7f3a-patch"}},
		"a patch's copy": {
			layout{"clusters/fleet.yaml": fleetOf(`manifests: [app], patches: [{target: {name: db}, patch: "[{op: copy, from: /stringData/user, path: /type}]"}]`), "app/s.yaml": secret},
			[]string{`"type":"canary7f3a-user"`},
		},
		"App":                    {layout{"clusters/fleet.yaml": asApp("namespace: shop"), "app/s.yaml": secret}, []string{"canary7f3a-first"}},
		"App's patch":            {layout{"clusters/fleet.yaml": asApp("patches: [{path: p.yaml}]"), "app/c.yaml": settings, "p.yaml": patch}, []string{"canary7f3a-patch"}},
		"variables":              {layout{"clusters/fleet.yaml": asApp("variablesFiles: [v.env]"), "app/c.yaml": substituted, "v.env": variables}, []string{"CANARY7F3A-VARIABLE", `"canary7f3a-v"`}},
		"variables of a Secret":  {layout{"clusters/fleet.yaml": asApp("variablesFiles: [v.yaml]"), "app/c.yaml": strings.ReplaceAll(substituted, "PASSWORD", "token"), "v.yaml": whole}, []string{"CANARY7F3A-TOKEN"}},
		"variables in plain Git": {layout{"clusters/fleet.yaml": asApp("variablesFiles: [v.yaml]"), "app/c.yaml": substituted, "v.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: v}, stringData: {PASSWORD: canary7f3a-plain}}"}, []string{"CANARY7F3A-PLAIN"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := repositoryOf(t, c.files)
			for _, b := range []*Builder{keyed, keyless} {
				rendered := renderAll(t, load(t, b, dir), "a")
				objects, expected := rendered.AllObjects(), strings.Contains(name, "plain") || b.Review && strings.Contains(fmt.Sprint(c.files), whole)
				if problems := rendered.AllProblems(); problems.HasErrors() || expected != (len(problems) > 0) {
					t.Fatalf("in a review %t: %v", b.Review, problems)
				}
				masked := textOf(objects, object.Object.Masked)
				secrets.CheckHidden(t, "a masked object", masked)
				if sops.HasStandIn(masked) || strings.Contains(fmt.Sprint(c.files), "shown") && !strings.Contains(masked, "shown") {
					t.Errorf("too little or too much is hidden:\n%s", masked)
				}
				for _, o := range objects {
					if o.StandIn != (b.Review && o.Hidden != nil && !strings.Contains(name, "plain")) || o.Name == "user" && o.Hidden != nil {
						t.Errorf("in a review %t, %s has StandIn %t and hides %v", b.Review, o.Ref(), o.StandIn, o.Hidden)
					}
				}
				if !b.Review {
					contains(t, textOf(objects, asItIs), c.want...)
				}
			}
		})
	}
}

func TestAnAppWithNoKeyFailsAloneUntilOneArrives(t *testing.T) {
	dir := repositoryOf(t, layout{
		"clusters/fleet.yaml": fleetOf("manifests: [app]") + everywhere("one", "path: one") + everywhere("two", "path: two"),
		"app/a.yaml":          configMap("a"), "one/s.yaml": secrets.Text(t, "secret.yaml"), "two/s.yaml": secrets.Text(t, "other.yaml"),
	})
	b := builderWith(t, false, "a")
	r := load(t, b, dir)
	rendered := renderAll(t, r, "a")
	if rendered.Objects == nil || rendered.Apps[0].Objects == nil || rendered.Apps[1].Objects != nil || r.KeysChanged() {
		t.Fatal(rendered.AllProblems())
	}
	contains(t, rendered.AllProblems(), `two/s.yaml:1:1: App "two": this file cannot be decrypted`, secrets.Recipient(t, "b"), "--sops-age-key-file")

	secrets.WriteKeys(t, b.Keys.AgeFiles[0], "b")
	if !r.KeysChanged() {
		t.Error("the new key is not noticed")
	}
	if apps := renderAll(t, load(t, b, dir), "a").Apps; apps[0].Objects != nil || apps[1].Objects == nil {
		t.Errorf("with the other key: %v and %v", apps[0].Problems, apps[1].Problems)
	}
}

func TestMistakesWithSecrets(t *testing.T) {
	t.Parallel()
	secret, variables := secrets.Text(t, "secret.yaml"), secrets.Text(t, "vars.env")
	asApp := fleetOf("") + everywhere("web", "path: app, variablesFiles: [v.env]")
	keyed, checking, keyless := builderWith(t, false, "a"), builderWith(t, true, "a"), builderWith(t, true)
	for name, c := range map[string]struct {
		files            layout
		want, withoutKey string
	}{
		"altered": {layout{"app/s.yaml": strings.Replace(secret, "name: db", "name: dc", 1)}, "app/s.yaml:1:1: this file fails its MAC check", ""},
		"damaged": {layout{"app/s.yaml": strings.Replace(secret, ",iv:", ",iv:!", 1)}, "app/s.yaml:1:1: this file is damaged", "is damaged"},
		"a name": {
			layout{"app/kustomization.yaml": "resources: [s.yaml, c.yaml]\nreplacements: [{source: {name: db, fieldPath: stringData.user}, targets: [{select: {name: c}, fieldPaths: [metadata.name]}]}]", "app/s.yaml": secret, "app/c.yaml": configMap("c")},
			`ConfigMap "***" takes its name`, "takes its name",
		},
		"a variable in a name": {layout{"clusters/fleet.yaml": asApp, "v.env": variables, "app/c.yaml": configMap("${PORT}")}, "metadata.name cannot hold a value from", "cannot hold"},
		"only the real value": {
			layout{"app/kustomization.yaml": "resources: [p.yaml, c.yaml]\nreplacements: [{source: {name: settings, fieldPath: data.url}, targets: [{select: {name: c}, fieldPaths: [metadata.labels.l], options: {create: true}}]}]", "app/p.yaml": secrets.Text(t, "patch.yaml"), "app/c.yaml": configMap("c")},
			"the reason is withheld", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := repositoryOf(t, c.files)
			for b, want := range map[*Builder]string{keyed: c.want, checking: c.want, keyless: c.withoutKey} {
				rendered := renderAll(t, load(t, b, dir), "a")
				contains(t, rendered.AllProblems(), want)
				if failed := rendered.AllProblems().HasErrors(); failed != (want != "") || failed && slices.ContainsFunc(rendered.AllObjects(), func(o object.Object) bool { return !o.Generated }) {
					t.Errorf("there are %d objects, and %v", len(rendered.AllObjects()), rendered.AllProblems())
				}
			}
		})
	}
}

func TestAKeyIsConfined(t *testing.T) {
	a, b := secrets.Recipient(t, "a"), secrets.Recipient(t, "b")
	secret := secrets.Text(t, "secret.yaml")
	fleet := fleetOf("", "") + everywhere("owner", "path: owner, namespace: owner") + everywhere("tenant", "path: tenant, namespace: tenant") +
		"---\n{apiVersion: exclave.dev/v1alpha1, kind: Guardrail, metadata: {name: keys}, spec: {sopsKeys: [{recipient: " + a + ", apps: {names: [owner]}, clusters: {names: [a]}}]}}\n"
	keyed, keyless := builderWith(t, false, "a", "b"), builderWith(t, true)
	failing := func(builder *Builder, tenants string) (failed []string) {
		r := load(t, builder, repositoryOf(t, layout{"clusters/fleet.yaml": fleet, "owner/s.yaml": secret, "tenant/s.yaml": tenants}))
		for _, cluster := range []string{"a", "b"} {
			for _, app := range renderAll(t, r, cluster).Apps {
				if app.Objects == nil {
					failed = append(failed, app.Name+"@"+cluster)
					contains(t, app.Problems, a, `Guardrail "keys"`)
				}
			}
		}
		return failed
	}
	const all, ownersOnly = "[tenant@a owner@b tenant@b]", "[owner@b]"
	for what, c := range map[string]struct {
		failed []string
		want   string
	}{
		"a copy, with no key":      {failing(keyless, secret), all},
		"a copy":                   {failing(keyed, secret), all},
		"a copy with a false name": {failing(keyed, strings.ReplaceAll(secret, a, b)), all},
		"the tenant's own":         {failing(keyed, secrets.Text(t, "other.yaml")), ownersOnly},
	} {
		if got := fmt.Sprint(c.failed); got != c.want {
			t.Errorf("%s: %s fail, want %s", what, got, c.want)
		}
	}
}

// A host's own reconciler has none of its home's keys.
func TestAHostMirrorsNoStandInAndNeedsNoKeyOfItsHomes(t *testing.T) {
	binding := func(name, role string) string {
		return fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %[1]s, namespace: jobs}, rules: [{apiGroups: [""], resources: [configmaps], resourceNames: ["%s"], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s, namespace: jobs}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}, subjects: [{kind: ServiceAccount, name: worker, namespace: jobs}]}
`, name, role)
	}
	files := layout{
		"clusters/fleet.yaml": strings.Replace(fleetOf("manifests: [app]", "patches: [{path: p.yaml}]"), "{name: test}", "{name: test}, spec: {image: example.com/exclave}", 1) + everywhere("rights", "path: rights, variablesFiles: [v.env]") + `---
{apiVersion: exclave.dev/v1alpha1, kind: Peering, metadata: {name: p}, spec: {home: a, hosts: {names: [b]}}}
---
{apiVersion: exclave.dev/v1alpha1, kind: OffloadPolicy, metadata: {name: p}, spec: {home: a, namespaces: [jobs], hosts: {names: [b]}, apiAccess: Host, rbac: {mirror: true, from: Git}}}
`,
		"app/s.yaml": secrets.Text(t, "other.yaml"), "v.env": secrets.Text(t, "vars.env"), "p.yaml": secrets.Text(t, "agent-patch.yaml"),
		"rights/r.yaml": binding("open", "shown") + binding("closed", "${PASSWORD}"),
	}
	files["clusters/fleet.yaml"] = strings.Replace(files["clusters/fleet.yaml"], "clusters: {}", "clusters: {names: [a]}", 1)
	rendered := renderAll(t, load(t, builderWith(t, false, "a"), repositoryOf(t, files)), "b")
	text := textOf(rendered.Objects, asItIs)
	if rendered.Problems.HasErrors() || len(rendered.Unread) > 0 || sops.HasStandIn(text) || strings.Contains(text, "canary7f3a-variable") {
		t.Errorf("%v, %v:\n%s", rendered.Problems, slices.Collect(maps.Values(rendered.Unread)), text)
	}
	contains(t, text, `"resourceNames":["shown"]`, `"owner":"canary7f3a-owner"`)
	contains(t, rendered.Problems, `Role "jobs/closed" is not mirrored, because it holds an encrypted value`)
	secrets.CheckHidden(t, "what Exclave generates", textOf(rendered.Objects, object.Object.Masked))
}
