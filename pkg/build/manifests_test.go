package build

import (
	"maps"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const one = `apiVersion: v1
kind: ConfigMap
metadata:
  name: one
  labels:
    country: "no"
    version: "1.10"
    site: "010"
data:
  text: |
    first
    second
`
	clean := one + "---\n" + configMap("two")
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	item := func(text string) string {
		return "- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
	}
	variants := map[string]layout{
		"CRLF":             {"app/a.yaml": crlf},
		"byte-order mark":  {"app/a.yaml": "\ufeff---\n" + clean},
		"UTF-16":           {"app/a.yaml": utf16},
		"upper case":       {"app/a.YAML": clean},
		"spaces in a path": {"app/my apps/a b.yml": clean},
		"empty documents":  {"app/a.yaml": "---\n# nothing\n---\n\n--- # first\n" + clean + "...\n---\n"},
		"directive":        {"app/a.yaml": "%YAML 1.2\n---\n" + clean},
		"unquoted labels":  {"app/a.yaml": strings.ReplaceAll(clean, `"`, "")},
		"merge key":        {"app/a.yaml": strings.Replace(clean, `country: "no"`, `<<: &base {country: "no", site: x}`, 1)},
		"List":             {"app/a.yaml": "apiVersion: v1\nkind: List\nitems:\n" + item(one) + item(configMap("two"))},
		"typed List":       {"app/a.yaml": "apiVersion: v1\nkind: ConfigMapList\nitems:\n" + item(one) + item(configMap("two"))},
		"symbolic link":    {"app/a.yaml": "-> ../elsewhere/a.yaml", "elsewhere/a.yaml": clean},
	}
	builder := New(Limits{})
	want := jsonOf(t, load(t, builder, repositoryOf(t, layout{"app/a.yaml": clean})), "a")
	contains(t, want, `"site":"010"`, `"name":"two"`)
	leftovers := layout{"app/a.yaml~": "{", "app/.a.yaml.swp": "{", "app/.#a.yaml": "-> me@host", "app/a.yaml.bak": "{", "app/README.md": "{"}
	for name, variant := range variants {
		t.Run(name, func(t *testing.T) {
			dir := leftovers.writeTo(t, repositoryOf(t, variant))
			if got := jsonOf(t, load(t, builder, dir), "a"); got != want {
				t.Errorf("as a plain folder:\n%swant\n%s", got, want)
			}
			for file := range maps.Keys(variant) {
				if file, ok := strings.CutPrefix(file, "app/"); ok {
					layout{"app/kustomization.yaml": "\ufeffresources:\r\n- " + file + "\r\n"}.writeTo(t, dir)
				}
			}
			if got := jsonOf(t, load(t, builder, dir), "a"); got != want {
				t.Errorf("in a kustomization:\n%swant\n%s", got, want)
			}
		})
	}
}

func TestFolder(t *testing.T) {
	r := load(t, New(Limits{}), repositoryOf(t, layout{
		"clusters/fleet.yaml":        fleetOf("manifests: [app, app/plain.json]"),
		"app/plain.json":             "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"plain\"}}",
		"app/linked":                 "-> ../elsewhere",
		"app/circle":                 "-> .",
		"elsewhere/a.yaml":           configMap("linked"),
		"app/web/kustomization.yaml": "namePrefix: web-\nresources: [../../base]\nconfigMapGenerator: [{name: raw, files: [raw.yaml]}]",
		"app/web/raw.yaml":           "\tnot: [yaml\r\n",
		"base/kustomization.yaml":    "resources: [a.yaml]",
		"base/a.yaml":                configMap("base"),
	}))
	got := jsonOf(t, r, "a")
	contains(t, got, `"plain"`, `"linked"`, `"web-base"`, `"\tnot: [yaml\r\n"`)
	if n := strings.Count(got, "\n"); n != 4 {
		t.Errorf("%d objects, want 4", n)
	}
}

func TestMistakes(t *testing.T) {
	t.Parallel()
	secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: " + marker + "}\n"
	kustomization := func(text string) layout {
		return layout{"app/kustomization.yaml": text, "app/a.yaml": configMap("a"), "app/secret.yaml": secret}
	}
	builder := New(Limits{})
	for want, repository := range map[string]layout{
		`app does not exist in the repository; did you mean "apps"?`: {"apps/a.yaml": configMap("a")},
		`manifests: app holds no objects`:                            {"app/a.yaml": "# nothing\n", "app/notes.txt": "x"},
		`app holds no objects`:                                       kustomization("resources: []\nnamespace: x"),
		`app/a.yaml:1:1: this document has no apiVersion`:            {"app/a.yaml": "replicas: 3"},
		`app/a.yaml:4:3: field "Name" has the wrong letter case`:     {"app/a.yaml": strings.Replace(configMap("a"), "name", "Name", 1)},
		`app/a.yaml:4:9: metadata.name is a number`:                  {"app/a.yaml": configMap("010")},
		`app/a.yaml:5:3: duplicate key "name"`:                       {"app/a.yaml": configMap("a") + "  name: b\n"},
		`app/a.yaml:5:1: a tab`:                                      {"app/a.yaml": configMap("a") + "\tnamespace: b\n"},
		`ConfigMap "a" is a duplicate of the one at app/a.yaml:1:1`:  {"app/a.yaml": configMap("a"), "app/b.yaml": configMap("a")},
		`app/a.yaml is a symbolic link to gone.yaml`:                 {"app/a.yaml": "-> gone.yaml"},
		`app/s.yaml:1:1: warning: Secret "db" is committed in plain`: {"app/s.yaml": secret},
		`app/s.yaml:4:1: invalid YAML`:                               {"app/s.yaml": strings.Replace(secret, marker, "*"+marker, 1)},
		`encrypted with SOPS`:                                        {"app/s.yaml": secret + "sops: {version: 3}"},

		`app/secret.yaml:1:1: warning: Secret "db"`:                  kustomization("resources: [secret.yaml]"),
		`app/kustomization.yaml:2:3: warning: Secret "db"`:           kustomization("secretGenerator:\n- {name: db, literals: [a=" + marker + "]}"),
		`app/kustomization.yaml:2:3: app/b.yaml does not exist`:      kustomization("resources:\n- b.yaml"),
		`1:1: a kustomization has no field "resource"; did you mean`: kustomization("resource: [a.yaml]"),
		`app/kustomization.yaml:1:14: app/charts/x does not exist`:   kustomization("helmCharts: [{name: x}]"),
		`must be KEY=VALUE`: kustomization("secretGenerator: [{name: db, literals: [" + marker + "]}]"),
		`kustomize: no resource matches strategic merge patch`:          kustomization("resources: [a.yaml]\npatches: [{path: secret.yaml}]"),
		`unable to parse SM or JSON patch`:                              kustomization("resources: [secret.yaml]\npatches: [{patch: 'stringData: {a: other-" + marker + "}'}]"),
		`app/kustomization.yaml:1:1: kustomize: add operation does not`: kustomization("resources: [secret.yaml]\npatches: [{target: {name: db}, patch: '[{\"op\": \"add\", \"path\": \"/x/y\", \"value\": \"" + marker + "\"}]'}]"),
		`already registered`:                                            kustomization("resources: [secret.yaml, secret.yaml]"),
		`base/kustomization.yaml:1:1: kustomize: `:                      {"app/kustomization.yaml": "resources: [../base]", "base/kustomization.yaml": "images: 3"},
		`base/b.yaml:1:1: this document has no apiVersion`:              {"app/kustomization.yaml": "resources: [../base]", "base/kustomization.yaml": "resources: [a.yaml, b.yaml]", "base/a.yaml": "\tx", "base/b.yaml": "a: b"},
		`app/sub has no kustomization.yaml`:                             {"app/kustomization.yaml": "resources: [sub]", "app/sub/a.yaml": configMap("a")},
		`app/kustomization.yaml:1:1: kustomize: wrong node kind`:        kustomization("resources: [secret.yaml]\npatches: [{target: {name: db}, patch: '{kind: Secret, metadata: {name: db}, stringData: [x]}'}]"),
	} {
		t.Run(want, func(t *testing.T) {
			_, problems := renderOf(t, load(t, builder, repositoryOf(t, repository)), "a")
			contains(t, problems, want)
			if problems.HasErrors() == strings.Contains(want, "warning") {
				t.Errorf("wrong severity: %v", problems)
			}
			t.Log(problems)
		})
	}
}

func TestBrokenClusterLeavesTheOthers(t *testing.T) {
	r := load(t, New(Limits{}), repositoryOf(t, layout{
		"clusters/fleet.yaml": fleetOf("manifests: [bad]", "manifests: [good]"), "bad/a.yaml": "{", "good/a.yaml": configMap("a"),
	}))
	if _, problems := renderOf(t, r, "a"); !problems.HasErrors() {
		t.Error("a builds")
	}
	contains(t, jsonOf(t, r, "b"), "ConfigMap")
}

func TestKustomizationOrder(t *testing.T) {
	manifests := configMap("b") + "---\n" + configMap("a") + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: z}}\n"
	for options, want := range map[string]string{"": "zab", "sortOptions: {order: fifo}": "baz"} {
		dir := repositoryOf(t, layout{"app/kustomization.yaml": "resources: [all.yaml]\n" + options, "app/all.yaml": manifests})
		objects, problems := renderOf(t, load(t, New(Limits{}), dir), "a")
		var got strings.Builder
		for _, o := range objects {
			got.WriteString(o.Name)
		}
		if got.String() != want {
			t.Errorf("with %q the order is %s, want %s: %v", options, &got, want, problems)
		}
	}
}
