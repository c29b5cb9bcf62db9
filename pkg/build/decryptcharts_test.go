package build

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/build/sops"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/source/fetch"
	"github.com/exclave-dev/exclave/test/secrets"
)

func TestAChartsEncryptedValuesAreHiddenWhereverTheyGo(t *testing.T) {
	t.Parallel()
	template := settings(`url: {{ printf "db://%s" (required "a password is needed" .Values.password) | b64enc }}`, `drawn: {{ randAlpha 8 }}`, `plain: shown`, `other: "{{ .Files.Get "none" }}"`)
	schema := `{"properties": {"password": {"type": "string", "pattern": "^canary"}, "replicas": {"const": 3}}}`
	keyed, keyless := builderWith(t, false, "a"), builderWith(t, true)
	for name, c := range map[string]struct {
		spec, password string
		files          layout
		unchecked      bool
	}{
		"values":     {"valuesFiles: [v.yaml]", "canary7f3a-values", layout{"v.yaml": secrets.Text(t, "values.yaml")}, false},
		"variables":  {`variablesFiles: [v.env], values: {password: "${PASSWORD}"}`, "canary7f3a-variable", layout{"v.env": secrets.Text(t, "vars.env")}, false},
		"as a block": {"valuesFiles: [v.yaml]", "canary7f3a-block", layout{"v.yaml": secrets.Text(t, "values-secret.yaml")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			// No key here decrypts the file for another cluster.
			files := withChart(c.spec, c.files.with(layout{"web/templates/a.yaml": template, "web/values.schema.json": schema, "web/secrets.prod.yaml": secrets.Text(t, "other.yaml")}))
			reviewed := files.app(t, keyless)
			if reviewed.Problems.HasErrors() || reviewed.Unchecked != c.unchecked || (len(reviewed.Problems) > 0) != c.unchecked || !c.unchecked && !reviewed.Objects[0].StandIn {
				t.Errorf("with no key: %+v", reviewed)
			}
			live := renderLive(t, files.app(t, keyed), clusterWith(nil))
			contains(t, textOf(live, asItIs), base64.StdEncoding.EncodeToString([]byte("db://"+c.password)))
			masked := textOf(live, object.Object.Masked)
			secrets.CheckHidden(t, "the live render", masked)
			if !c.unchecked {
				contains(t, masked, "shown")
			}
		})
	}
}

func TestASecretVariableLeavesOtherMessagesWhole(t *testing.T) {
	files := layout{
		"clusters/fleet.yaml": fleetOf("") + everywhere("web", `chart: {repository: "https://charts.example.com", name: web, version: 1.0.0}, variablesFiles: [v.env], values: {a: "${PASSWORD}"}`),
		"v.env":               secrets.Text(t, "vars.env"),
	}
	b := builderWith(t, true)
	b.Fetcher = fetch.New(fetch.Options{})
	contains(t, renderAll(t, load(t, b, repositoryOf(t, files)), "a").AllProblems(), "`exclave lock")
}

func TestAChartsFailureQuotesNoDecryptedValue(t *testing.T) {
	t.Parallel()
	keyed, keyless := builderWith(t, false, "a"), builderWith(t, true)
	for name, c := range map[string]struct{ template, schema, withKey, withoutKey, live string }{
		"always":                {template: `{{ fail (printf "bad %s" .Values.password) }}`, withKey: "bad ***", withoutKey: "bad ***"},
		"on the real value":     {template: `{{ if hasPrefix "canary" .Values.password }}{{ fail (b64enc .Values.password) }}{{ end }}`, withKey: "the reason is withheld"},
		"on a stand-in":         {template: `{{ if and .Values.mode (not (hasPrefix "canary" .Values.mode)) }}{{ fail "no such mode" }}{{ end }}`},
		"a rule of the schema":  {schema: `{"properties": {"password": {"minLength": 40}}}`, withKey: "password must have at least 40 characters"},
		"a type in the schema":  {schema: `{"properties": {"password": {"type": "integer"}}}`, withKey: "must be a whole number", withoutKey: "must be a whole number"},
		"in an upgrade":         {template: `{{ if .Release.IsUpgrade }}{{ fail (printf "keep %s" .Values.password) }}{{ end }}`, live: "keep ***"},
		"in an upgrade, really": {template: `{{ if and .Release.IsUpgrade (hasPrefix "canary" .Values.mode) }}{{ fail .Values.password }}{{ end }}`, live: "the reason is withheld"},
	} {
		t.Run(name, func(t *testing.T) {
			files := withChart("valuesFiles: [v.yaml]", layout{"v.yaml": secrets.Text(t, "values.yaml"), "web/templates/a.yaml": settings("a: b") + c.template, "web/values.schema.json": c.schema})
			reviewed, decrypted := files.app(t, keyless), files.app(t, keyed)
			problems, wants := []App{reviewed, decrypted}, []string{c.withoutKey, c.withKey}
			if c.live != "" {
				live, err := decrypted.Release.Render(t.Context(), Live{Upgrade: true, Revision: 2})
				if err != nil {
					t.Fatal(err)
				}
				problems, wants = append(problems, App{Problems: live.Problems}), append(wants, c.live)
			}
			for i, app := range problems {
				contains(t, app.Problems, wants[i])
				secrets.CheckHidden(t, "a problem", fmt.Sprint(app.Problems))
				if app.Problems.HasErrors() != (wants[i] != "") || sops.HasStandIn(fmt.Sprint(app.Problems)) {
					t.Errorf("want %q, got %v", wants[i], app.Problems)
				}
			}
			if name == "on a stand-in" && (reviewed.Problems == nil || slices.ContainsFunc(reviewed.Objects, func(o object.Object) bool { return !o.StandIn })) {
				t.Errorf("what lacks its values is not marked: %+v", reviewed)
			}
		})
	}
}

func TestNoPartOfADecryptedValueNamesAnObject(t *testing.T) {
	t.Parallel()
	const refusal = "takes its name or namespace"
	keyed, checking, keyless := builderWith(t, false, "a"), builderWith(t, true, "a"), builderWith(t, true)
	named := func(metadata string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  " + metadata + "\n"
	}
	for name, c := range map[string]struct {
		template                  string
		withKey, withoutKey, live bool
	}{
		"a part":          {template: named(`name: n-{{ .Values.password | trunc 6 }}`), withKey: true, withoutKey: true},
		"a digest":        {template: named(`name: n-{{ .Values.password | sha256sum | trunc 8 }}`), withKey: true, withoutKey: true},
		"a namespace":     {template: named("name: c\n  namespace: n-{{ .Values.password | substr 2 5 }}"), withKey: true, withoutKey: true},
		"only really":     {template: named(`name: n{{ regexFind "-.*" .Values.password }}x`), withKey: true},
		"in an upgrade":   {template: `{{ if .Release.IsUpgrade }}` + named(`name: n-{{ .Values.password | trunc 6 }}`) + `{{ end }}`, live: true},
		"a random name":   {template: named(`name: n-{{ randAlpha 5 | lower }}`)},
		"one switched on": {template: `{{ if hasPrefix "canary" .Values.mode }}` + named(`name: extra`) + `{{ end }}`},
	} {
		t.Run(name, func(t *testing.T) {
			files := withChart("valuesFiles: [v.yaml]", layout{"v.yaml": secrets.Text(t, "values.yaml"), "web/templates/a.yaml": settings("a: b"), "web/templates/b.yaml": c.template})
			check := func(app App, refused bool) {
				t.Helper()
				text := fmt.Sprint(app.Problems)
				if strings.Contains(text, refusal) != refused || (app.Objects == nil) != refused || strings.Contains(text, "canary") {
					t.Errorf("%d objects, and %s", len(app.Objects), text)
				}
			}
			decrypted := files.app(t, keyed)
			check(decrypted, c.withKey)
			check(files.app(t, checking), c.withKey)
			check(files.app(t, keyless), c.withoutKey)
			if decrypted.Release != nil {
				live, err := decrypted.Release.Render(t.Context(), Live{Upgrade: true, Revision: 2})
				if err != nil {
					t.Fatal(err)
				}
				check(App{Objects: live.Objects, Problems: live.Problems}, c.live)
			}
		})
	}
}
