package build

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const ciphertext = "ENC[AES256_GCM,data:c2VjcmV0,iv:aXY=,tag:dGFn,type:str]"

func annotated(name, annotations string) string {
	return configMap(name) + "  annotations: {" + annotations + "}\n"
}

func withPatch(patch string) string {
	return fleetOf(fmt.Sprintf("manifests: [app], patches: [{target: {kind: ConfigMap}, patch: %q}]", patch))
}

func TestCiphertextIsRefused(t *testing.T) {
	t.Parallel()
	quoted := `"` + ciphertext + `"`
	trailer := "sops: {version: 3.9.0, mac: " + quoted + "}\n"
	secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
	generator := func(source, file, content string) layout {
		return layout{"app/kustomization.yaml": "secretGenerator: [{name: db, " + source + ": [" + file + "]}]", "app/" + file: content}
	}
	patched := func(patches, file string) layout {
		return layout{"app/kustomization.yaml": "resources: [a.yaml]\npatches: [" + patches + "]", "app/a.yaml": configMap("a"), "app/p.yaml": file}
	}
	whole := fmt.Sprintf("apiVersion: %[1]s\nkind: %[1]s\nmetadata: {name: %[1]s}\n", quoted) + trailer
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a: " + quoted)
	builder := New(Limits{})
	for name, test := range map[string]struct {
		files layout
		want  string
	}{
		"manifest":            {layout{"app/a.yaml": secret + "stringData: {a: " + quoted + "}\n" + trailer}, "app/a.yaml:1:1: this file is"},
		"whole manifest":      {layout{"app/a.yaml": whole}, "app/a.yaml:1:1: this file is"},
		"resource":            {layout{"app/kustomization.yaml": "resources: [a.yaml]", "app/a.yaml": whole}, "app/a.yaml:1:1: this file is"},
		"binary as JSON":      {layout{"app/a.json": `{"data": ` + quoted + `, "sops": {"mac": ` + quoted + `}}`}, "app/a.json:1:1: this file is"},
		"no trailer":          {layout{"app/a.yaml": secret + "stringData:\n  a: " + quoted}, `app/a.yaml:5:3: Secret "db": stringData.a is`},
		"base64":              {layout{"app/a.yaml": secret + "data: {a: " + base64.StdEncoding.EncodeToString([]byte("a="+ciphertext)) + "}"}, "data.a is"},
		"custom object":       {layout{"app/a.yaml": "{apiVersion: example.com/v1, kind: Db, metadata: {name: a}, spec: {users: [{password: " + quoted + "}]}}"}, "spec.users is"},
		"dotenv":              {generator("envs", "db.env", "user_unencrypted=me\npassword="+ciphertext), "app/db.env:2:1: "},
		"INI":                 {generator("files", "db.ini", "[db]\npassword = "+ciphertext), "app/db.ini:2:1: "},
		"binary":              {generator("files", "key.der", `{"data": `+quoted+`}`), "app/key.der:1:1: "},
		"UTF-16":              {generator("files", "db.yaml", utf16), "app/db.yaml:1:1: "},
		"literal":             {layout{"app/kustomization.yaml": "configMapGenerator:\n- {name: a, literals: ['a=" + ciphertext + "']}"}, "app/kustomization.yaml:2:1: "},
		"kustomization":       {layout{"app/kustomization.yaml": "resources: [" + quoted + "]\n" + trailer}, "app/kustomization.yaml:1:1: this file is"},
		"patch":               {patched("{path: p.yaml}", whole), "app/p.yaml:1:1: this file is"},
		"JSON patch":          {patched("{path: p.yaml, target: {name: a}}", "- op: add\n  path: /data\n  value: {a: "+quoted+"}"), "app/p.yaml:3:1: "},
		"Cluster's patch":     {layout{"app/a.yaml": configMap("a"), "clusters/fleet.yaml": withPatch("- {op: add, path: /data, value: {a: " + quoted + "}}")}, "clusters/fleet.yaml:3:"},
		"Cluster's file":      {layout{"p.yaml": whole, "clusters/fleet.yaml": fleetOf("patches: [{path: p.yaml}]")}, "p.yaml:1:1: this file is"},
		"for an operator":     {layout{"app/a.yaml": "apiVersion: isindir.github.com/v1alpha3\nkind: SopsSecret\nmetadata: {name: a}\nspec: {a: " + quoted + "}\n" + trailer}, ""},
		"text about SOPS":     {layout{"app/a.yaml": configMap("a") + "data: {help: 'values look like ENC[AES256_GCM,data:...,iv:...,tag:...,type:str]'}"}, ""},
		"an unread file":      {layout{"app/a.yaml": configMap("a"), "app/db.env": "a=" + ciphertext}, ""},
		"a comment of a file": {layout{"app/a.yaml": "#" + ciphertext + "\n" + configMap("a")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, problems := renderOf(t, load(t, builder, repositoryOf(t, test.files)), "a")
			if test.want == "" && problems != nil || test.want != "" && (len(problems) != 1 || !problems.HasErrors()) {
				t.Fatalf("got %v", problems)
			}
			if test.want != "" {
				contains(t, problems, test.want, "encrypted with SOPS")
			}
		})
	}
}

// Each annotation is tried in a plain file, in a kustomization and from a Cluster's patch.
func TestAnnotations(t *testing.T) {
	t.Parallel()
	const applied, leftOut = "built: a b", "built: b"
	builder := New(Limits{Parallel: 1})
	for annotation, want := range map[string]string{
		`config.kubernetes.io/local-config: "true"`:  leftOut,
		`config.kubernetes.io/local-config: "yes"`:   leftOut,
		`config.kubernetes.io/local-config: "false"`: applied,
		`argocd.argoproj.io/hook: Skip`:              leftOut,
		`argocd.argoproj.io/hook: PreSync`:           applied,
		`argocd.argoproj.io/hook: PostDelete`:        "a PostDelete hook",
		`argocd.argoproj.io/hook: PreDelete`:         "a PreDelete hook",
		`argocd.argoproj.io/hook: "Sync,SyncFail"`:   "a SyncFail hook",
		`helm.sh/hook: "pre-install, pre-upgrade"`:   applied,
		`helm.sh/hook: "pre-install, Post-Delete"`:   "a Post-Delete hook",
		`helm.sh/hook: "post-upgrade,post-rollback"`: applied,
		`helm.sh/hook: pre-rollback`:                 "a pre-rollback hook",
		`helm.sh/hook: test`:                         "a test hook",
		`helm.sh/hook: test-success`:                 "a test-success hook",
		`helm.sh/hook: predelete`:                    `did you mean "pre-delete"?`,
		`exclave.dev/prune: Disabled`:                applied,
		`exclave.dev/apply: ifnotpresent`:            applied,
		`exclave.dev/prune: disable`:                 `did you mean "disabled"?`,
		`exclave.dev/reconcile: "false"`:             `the mark exclave.dev/reconcile is "false"`,
		`exclave.dev/apply: IfNotExists`:             "must be IfNotPresent",
		`exclave.dev/recreate: ""`:                   "must be enabled",
		`exclave.dev/purne: disabled`:                `did you mean "exclave.dev/prune"?`,
		`exclave.dev/relay: x`:                       applied,
		`a b: c`:                                     `refuses the annotation "a b"`,
	} {
		t.Run(annotation, func(t *testing.T) {
			marked := annotated("a", annotation)
			for place, files := range map[string]layout{
				"app/a.yaml:5:17: ": {"app/a.yaml": marked},
				"app/k.yaml:5:17: ": {"app/k.yaml": marked, "app/kustomization.yaml": "resources: [k.yaml, ../b.yaml]"},
				"clusters/fleet.yaml:3:": {
					"app/a.yaml": configMap("a"), "p.yaml": marked, "clusters/fleet.yaml": fleetOf("manifests: [app, b.yaml], patches: [{path: p.yaml}]"),
				},
			} {
				dir := repositoryOf(t, layout{"clusters/fleet.yaml": fleetOf("manifests: [app, b.yaml]"), "b.yaml": configMap("b")})
				got := outcome(t, builder, files.writeTo(t, dir), "")
				if built := strings.HasPrefix(want, "built"); built && got != want {
					t.Errorf("%s got %q, want %q", place, got, want)
				} else if !built {
					contains(t, got, place, `ConfigMap "a": `, want)
				}
			}
		})
	}
}

func TestFlawsCountAfterPatches(t *testing.T) {
	unfilled := configMap("a") + "  namespace: ${NAMESPACE}\n"
	builder := New(Limits{Parallel: 1})
	for want, files := range map[string]layout{
		`app/a.yaml:5:3: ConfigMap "${NAMESPACE}/a": the namespace "${NAMESPACE}" holds a variable`: {"clusters/fleet.yaml": withPatch("- {op: add, path: /data, value: {a: b}}")},
		`app/a.yaml:5:3: ConfigMap`: {"app/b.yaml": "{"},
		`built: a`:                  {"clusters/fleet.yaml": withPatch("- {op: replace, path: /metadata/namespace, value: shop}")},
		`built: x-a`:                {"app/kustomization.yaml": "resources: [a.yaml]\nnamespace: shop\nnamePrefix: x-"},
		`app/kustomization.yaml:1:1: ConfigMap "Shop/a": an API server refuses the namespace`: {"app/kustomization.yaml": "resources: [a.yaml]\nnamespace: Shop"},
		`built:`: {"app/a.yaml": annotated("a", "helm.sh/hook: test"), "clusters/fleet.yaml": withPatch("{$patch: delete, kind: ConfigMap, metadata: {name: a}}")},
	} {
		dir := files.writeTo(t, repositoryOf(t, layout{"app/a.yaml": unfilled}))
		for range 2 { // the second time from the cache
			contains(t, outcome(t, builder, dir, ""), want)
		}
	}
}
