package build

import (
	"encoding/base64"
	"testing"

	"github.com/tidwall/gjson"
)

const custom = "apiVersion: x.io/v1\nkind: X\nmetadata:\n  name: x\nspec:\n"

func TestSubstitution(t *testing.T) {
	const (
		variables = `variables: {N: 3, V: 1.10, YES: true, NEG: -1.5, LIST: "[a, 2]", EMPTY: "", quote: '"', EVIL: "a\nkind: b # c", HOST: a.b.c}`
		workload  = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: x\nspec:\n"
		container = workload + "  template:\n    spec:\n      containers:\n        - "
		inside    = "spec.template.spec.containers.0."
	)
	builder := New(Limits{})
	for _, c := range []struct{ manifest, path, want string }{
		{workload + "  replicas: ${N}", "spec.replicas", `3`},
		{workload + `  replicas: "${N}"`, "spec.replicas", `3`},
		{workload + "  replicas: ${UNSET:=2}", "spec.replicas", `2`},
		{workload + "  paused: ${YES}", "spec.paused", `true`},
		{container + "args: ${LIST}", inside + "args", `["a",2]`},
		{container + "env:\n            - value: ${N}", inside + "env.0.value", `"3"`},
		{container + "env:\n            - value: ${quote}${N}${quote}", inside + "env.0.value", `"3"`},
		{container + "env:\n            - value: ${EMPTY}", inside + "env.0.value", `""`},
		{container + "livenessProbe: {tcpSocket: {port: '${N}'}}", inside + "livenessProbe.tcpSocket.port", `3`},
		{container + "resources: {limits: {cpu: '${V}'}}", inside + "resources.limits.cpu", `"1.10"`},
		{configMap("x") + "data:\n  a: ${V}", "data.a", `"1.10"`},
		{configMap("x") + "data:\n  a: ${LIST}", "data.a", `"[a, 2]"`},
		{configMap("x") + "data:\n  a: $${N} $N $(N) $$ ${HOST//./-} ${HOST^^} ${UNSET:=${N}}", "data.a", `"${N} $N $(N) $ a-b-c A.B.C 3"`},
		{configMap("x") + "data:\n  ${EXCLAVE_CLUSTER}.conf: x", "data", `{"a.conf":"x"}`},
		{configMap("x-${EXCLAVE_CLUSTER}"), "metadata.name", `"x-a"`},
		{custom + "  a: ${N}", "spec.a", `3`},
		{custom + "  a: ${NEG}", "spec.a", `-1.5`},
		{custom + "  a: ${YES}", "spec.a", `true`},
		{custom + "  a: ${LIST}", "spec.a", `["a",2]`},
		{custom + "  a: ${EMPTY}", "spec.a", `null`},
		{custom + "  a: ${EVIL}", "spec", `{"a":"a\nkind: b # c"}`},
		{custom + "  a: ${N} # of them\n  b: \"${N}\"", "spec", `{"a":3,"b":"3"}`},
		{custom + "  a: ${quote}${N}${quote}", "spec.a", `"3"`},
		{custom + "  labels:\n    a: ${N}", "spec.labels.a", `"3"`},
		{configMap("x") + "  annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}\ndata:\n  a: ${UNSET} $$", "data.a", `"${UNSET} $$"`},
		{"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: xs.x.io}, spec: {a: '${UNSET}'}}", "spec.a", `"${UNSET}"`},
	} {
		for form, files := range map[string]layout{"plain": {}, "kustomize": {"web/kustomization.yaml": "resources: [a.yaml]\nnameSuffix: ''"}} {
			files["web/a.yaml"] = c.manifest
			app := rendered(t, withApp(variables, files).load(t, builder), "a").Apps[0]
			if got := gjson.Get(appJSON(t, app), c.path).Raw; got != c.want {
				t.Errorf("%s:\n%s\ngives %s, want %s", form, c.manifest, got, c.want)
			}
		}
	}
	contains(t, appJSON(t, rendered(t, withApp("", layout{"web/a.yaml": custom + "  a: ${N} $$"}).load(t, builder), "a").Apps[0]), `"${N} $$"`)
}

func TestWhichValueWins(t *testing.T) {
	r := withApp("variables: {D: app, E: app}, variablesFiles: [first.env, second.yaml], overrides: [{clusters: {}, variables: {E: override}}]", layout{
		"clusters/fleet.yaml": fleetOf("variables: {A: cluster, B: cluster, D: cluster}"),
		"first.env":           "\ufeff# comment\r\nB=first\r\nC=first\r\n\r\nexport F = two words # comment\r\nG=\"a\\nb # c\"\r\nH='$A \\n'\rI=\nJ=#fff\r\nK=a=b#c\r\nL= # none",
		"second.yaml": configMap("v") + "data: {C: second, D: second, M: 1.10}\n---\n" +
			"{apiVersion: v1, kind: Secret, metadata: {name: v}, data: {N: " + base64.StdEncoding.EncodeToString([]byte("encoded\n")) + "}, stringData: {O: plain}}",
		"web/a.yaml": custom + "  a: ${A}|${B}|${C}|${D}|${E}|${F}|${G}|${H}|${I}|${J}|${K}|${L}|${M}|${N}|${O}",
	}).load(t, New(Limits{}))
	const want = "cluster|first|second|app|override|two words|a\nb # c|$A \\n||#fff|a=b#c||1.10|encoded|plain"
	if got := gjson.Get(appJSON(t, rendered(t, r, "a").Apps[0]), "spec.a").Str; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMistakesInVariables(t *testing.T) {
	const (
		fromSecret = "variablesFiles: [v.yaml]"
		secret     = "{apiVersion: v1, kind: Secret, metadata: {name: v}, stringData: {S: '" + marker + " !'}}"
	)
	builder := New(Limits{})
	for _, c := range []struct {
		spec  string
		files layout
		want  string
	}{
		{"variables: {}", layout{"web/a.yaml": custom + "  a: x-${A}"}, `web/a.yaml:6:8: App "web": X "x": the variable A is not set for Cluster "a" and 1 more`},
		{"overrides: [{clusters: {names: [b]}, variables: {A: b}}]", layout{"web/a.yaml": custom + "  a: ${A}"}, `the variable A is not set for Cluster "a"; set it`},
		{"variables: {}", layout{"web/a.yaml": custom + "  a: |\n    $${A} ${AB:=x}\n    echo ${A}"}, `web/a.yaml:8:10: `},
		{"variables: {}", layout{"web/kustomization.yaml": "resources: [a.yaml]\nnamePrefix: p-", "web/a.yaml": custom + "  a: ${A}"}, `web/a.yaml:6:6: App "web": X "p-x": the variable A`},
		{"variables: {}", layout{"web/kustomization.yaml": "configMapGenerator: [{name: a, files: [run.sh]}]", "web/run.sh": "set -e\ncd ${HOME}\n"}, `web/run.sh:2:4: `},
		{"variables: {}, patches: [{target: {kind: X}, patch: '[{op: add, path: /a, value: \"${A}\"}]'}]", layout{"web/a.yaml": custom}, `clusters/apps.yaml:5:44: App "web": X "x": the variable A`},
		{"variables: {}, images: [{name: web, newTag: '${TAG}'}]", layout{"web/a.yaml": deployment}, `clusters/apps.yaml:5:43: App "web": Deployment "web": the variable TAG`},
		{"variables: {}", layout{"web/a.yaml": custom + "  a: ${" + marker + ".x}"}, `web/a.yaml:6:6: App "web": X "x": spec.a has a ${ that is no variable`},
		{"variables: {A: B}", layout{"web/a.yaml": configMap("${A}")}, `web/a.yaml:4:9: App "web": ConfigMap "B": an API server refuses the name "B"`},
		{"variables: {A: a}", layout{"web/a.yaml": configMap("a") + "---\n" + configMap("${A}")}, `ConfigMap "a" is a duplicate`},
		{"variables: {A: a, B: a}", layout{"web/a.yaml": custom + "  ${A}: 1\n  ${B}: 2"}, `spec has a key twice`},
		{"variablesFiles: [gone.env]", layout{}, `clusters/apps.yaml:5:36: App "web": variablesFiles: gone.env does not exist`},
		{"variablesFiles: [v.env]", layout{"v.env": "A=b\n" + marker}, `v.env:2:1: App "web": this line is not NAME=VALUE`},
		{"variablesFiles: [v.env]", layout{"v.env": "A=\"" + marker + "\nb\""}, `v.env:1:1: App "web": this value's quotes do not close`},
		{"variablesFiles: [v.env]", layout{"v.env": "EXCLAVE_CLUSTER=x"}, `v.env:1:1: App "web": EXCLAVE_CLUSTER is always`},
		{"variablesFiles: [v.env]", layout{"v.env": "A=ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"}, `v.env:1:1: App "web": this value is encrypted with SOPS`},
		{fromSecret, layout{"v.yaml": "A: " + marker}, `v.yaml:1:1: App "web": this is neither a ConfigMap nor a Secret`},
		{fromSecret, layout{"v.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: v}, data: {S: " + marker + "}}"}, `this value is not base64`},
		{fromSecret, layout{"v.yaml": secret, "web/a.yaml": configMap("${S}")}, `web/a.yaml:4:9: App "web": ConfigMap "${S}": metadata.name cannot hold a value from a Secret`},
		{fromSecret, layout{"v.yaml": secret, "web/a.yaml": configMap("a") + "  labels:\n    a: x${S^^}"}, `web/a.yaml:6:8: App "web": ConfigMap "a": metadata.labels.a is not valid with the value that a Secret gives it`},
		{fromSecret, layout{"v.yaml": secret, "web/a.yaml": configMap("a") + "  labels:\n    ${S}: a"}, `metadata.labels is not valid with the value`},
		{"variables: {K: k}, " + fromSecret, layout{"v.yaml": secret, "web/a.yaml": configMap("a") + "  labels:\n    ${K}: ${S}"}, `metadata.labels.${K} is not valid with the value`},
		{fromSecret, layout{"v.yaml": secret, "web/a.yaml": configMap("a") + "  annotations:\n    helm.sh/hook: ${S}"}, `is not valid with the value`},
	} {
		if c.files["web/a.yaml"]+c.files["web/kustomization.yaml"] == "" {
			c.files["web/a.yaml"] = configMap("a")
		}
		app := rendered(t, withApp(c.spec, c.files).load(t, builder), "a").Apps[0]
		if contains(t, app.Problems, c.want); !app.Problems.HasErrors() {
			t.Errorf("%s: it builds", c.want)
		}
	}
}
