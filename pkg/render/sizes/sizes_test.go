package sizes_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/pkg/render/sizes"
	"github.com/exclave-dev/exclave/pkg/text"
	"github.com/exclave-dev/exclave/test/rendered"
)

const kib, mib = 1 << 10, 1 << 20

const pair = `
clusters: {home: {}, host: {}}
peerings: p: spec: {home: "home", hosts: names: ["host"]}
policies: p: spec: {home: "home", namespaces: *["shop"] | [...string]}
`

func expectProblem(t *testing.T, problems fleet.Problems, want string) {
	t.Helper()
	if got := fmt.Sprint(problems); problems.HasErrors() != (want != "") || !strings.Contains(got, want) || strings.Contains(got, "xxx") {
		t.Errorf("problems are %.600s, want %q", got, want)
	}
}

func TestManifestsThatCannotBeStored(t *testing.T) {
	content := func(n int) string { return strings.Repeat("x", n) }
	encoded := func(n int) string { return base64.StdEncoding.EncodeToString(make([]byte, n)) }
	annotations := func(n int) string { return `"annotations":{"k":"` + content(n-1) + `"}` }
	for name, test := range map[string]struct{ apiVersion, kind, fields, want string }{
		"a full ConfigMap":            {"v1", "ConfigMap", `"data":{"a":"` + content(mib-9) + `"},"binaryData":{"b":"` + encoded(9) + `"}`, ""},
		"one byte more":               {"v1", "ConfigMap", `"data":{"a":"` + content(mib-9) + `"},"binaryData":{"b":"` + encoded(10) + `"}`, `app.yaml:3:1: no API server can store ConfigMap "default/big": it has 1048577 bytes of data`},
		"escapes are not stored":      {"v1", "ConfigMap", `"data":{"a":"` + strings.Repeat(`\"`, mib) + `"}`, ""},
		"but they are sent":           {"v1", "ConfigMap", `"data":{"a":"` + strings.Repeat(`\u0001`, mib) + `"}`, "3 MiB"},
		"stringData replaces data":    {"v1", "Secret", `"data":{"a":"` + encoded(mib) + `"},"stringData":{"a":"` + content(mib) + `"}`, ""},
		"a Secret of both":            {"v1", "Secret", `"data":{"a":"` + encoded(mib) + `"},"stringData":{"b":"x"}`, "1 MiB"},
		"full annotations":            {"v1", "Service", `"metadata":{` + annotations(256*kib) + `}`, ""},
		"too many annotations":        {"example.com/v1", "Widget", `"metadata":{` + annotations(256*kib+1) + `}`, "256 KiB"},
		"a pod template's":            {"apps/v1", "Deployment", `"spec":{"template":{"metadata":{` + annotations(256*kib+1) + `}}}`, "256 KiB"},
		"a custom object's template":  {"example.com/v1", "Widget", `"spec":{"template":{"metadata":{` + annotations(mib) + `}}}`, ""},
		"a large custom object":       {"example.com/v1", "Widget", `"spec":"` + content(1536*kib) + `"`, "1.5 MiB"},
		"a large built-in object":     {"v1", "Pod", `"spec":{"containers":[{"args":["` + content(1536*kib) + `"]}]}`, "1.5 MiB"},
		"a policy's long expression":  {"admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", `"spec":{"validations":[{"expression":"` + content(100_001) + `"}]}`, "CEL"},
		"another kind's is not CEL's": {"example.com/v1", "Widget", `"spec":{"expression":"` + content(100_001) + `"}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			o := object.Object{
				APIVersion: test.apiVersion, Kind: test.kind, Name: "big", Position: text.Position{File: "app.yaml", Line: 3, Column: 1},
				JSON: fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s}`, test.apiVersion, test.kind, test.fields),
			}
			expectProblem(t, sizes.Check(&fleet.Cluster{}, []object.Object{o}, false), test.want)
		})
	}
}

func TestGeneratedObjectsThatCannotBeStored(t *testing.T) {
	for name, test := range map[string]struct {
		policies  int
		cue, want string
		live      bool
	}{
		"the stated limit":   {policies: 300},
		"a webhook":          {policies: 600, want: `Cluster "home" would get MutatingWebhookConfiguration "exclave-webhook", which no API server can store`},
		"an External one":    {policies: 600, cue: `peerings: p: spec: agent: runIn: "External"`, want: "exclave-webhook-external"},
		"admission policies": {policies: 2500, cue: `clusters: home: spec: admission: "Policy"`, want: "CEL expression"},
		"from a live home":   {policies: 600, live: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := rendered.WithPolicies(rendered.Fleet(t, pair+test.cue), test.policies)
			objects, _ := rendered.Cluster(t, render.Input{Fleet: f}, "home")
			expectProblem(t, sizes.Check(f.Cluster("home"), objects, test.live), test.want)
		})
	}
}
