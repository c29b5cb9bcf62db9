package build

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/registry"
)

func chartFile(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }

// withChart is withApp for a chart in the folder web.
func withChart(spec string, f layout) layout {
	all := withApp(spec, layout{"web/Chart.yaml": chartFile("web")})
	maps.Copy(all, f)
	return all
}

// settings is a template of a ConfigMap. Its first entry is on line 6.
func settings(entries ...string) string {
	return configMap("settings") + "data:\n  " + strings.Join(entries, "\n  ") + "\n"
}

func (f layout) with(more layout) layout {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

func (f layout) packed(t *testing.T) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		must.Succeed(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(f[name])), Mode: 0o644}))
		_, err := archive.Write([]byte(f[name]))
		must.Succeed(t, err)
	}
	must.Succeed(t, archive.Close())
	must.Succeed(t, zipped.Close())
	return packed.String()
}

func (f layout) app(t *testing.T, b *Builder) App {
	t.Helper()
	return rendered(t, f.load(t, b), "a").Apps[0]
}

func named(t *testing.T, objects []object.Object, name string) object.Object {
	t.Helper()
	i := slices.IndexFunc(objects, func(o object.Object) bool { return strings.HasPrefix(o.Name, name) })
	if i < 0 {
		t.Fatalf("no %s in\n%s", name, linesOf(objects))
	}
	return objects[i]
}

func fieldOf(t *testing.T, objects []object.Object, name, path string) string {
	t.Helper()
	return gjson.GetBytes(named(t, objects, name).JSON, path).String()
}

// keptBusy returns a Builder whose child serves a whole table.
func keptBusy(t *testing.T) *Builder {
	b := New(Limits{})
	withApp("", nil).load(t, b)
	return b
}

func TestChartsSeeTheirAppAndCluster(t *testing.T) {
	r := withChart("namespace: shop, releaseName: one, valuesFiles: [base.yaml, held.yaml], values: {c: app, gone: null}, "+
		"overrides: [{clusters: {names: [b]}, valuesFiles: [b.yaml], values: {e: override}}]", layout{
		"clusters/fleet.yaml": fleetOf("", "kubernetesVersion: v1.31.2-eks, apiVersions: [x.io/v1/Thing]"),
		"web/values.yaml":     "{a: chart, b: chart, gone: 1}",
		"base.yaml":           "\ufeffb: first\r\nb: base\r\nc: base\r\nflag: on\r\n---\r\nbig: 1000000",
		"held.yaml":           "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {values.yaml: 'd: held', other: x}}",
		"b.yaml":              "{c: b-file, e: b-file}",
		"web/templates/a.yaml": settings(`values: {{ toJson .Values | quote }}`, `big: "{{ .Values.big }}"`,
			`release: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Minor }}`,
			`apis: {{ range list "x.io/v1" "policy/v1/PodDisruptionBudget" "policy/v1beta1" "resource.k8s.io/v1" }}-{{ $.Capabilities.APIVersions.Has . }}{{ end }}`,
			`asks: "{{ .Capabilities.APIVersions.Has "x.io/v1/Thing" }}"`),
	}).load(t, New(Limits{}))
	for cluster, wants := range map[string][]string{
		"a": {`{"a":"chart","b":"base","big":1000000,"c":"app","d":"held","flag":true}`, "1e+06", "one shop 34", "-false-true-false-true", "[policy/v1beta1 x.io/v1 x.io/v1/Thing]"},
		"b": {`{"a":"chart","b":"base","big":1000000,"c":"b-file","d":"held","e":"override","flag":true}`, "1e+06", "one shop 31", "-true-true-false-false", "[policy/v1beta1 resource.k8s.io/v1]"},
	} {
		app := rendered(t, r, cluster).Apps[0]
		appJSON(t, app)
		var got []string
		for _, key := range []string{"values", "big", "release", "apis"} {
			got = append(got, fieldOf(t, app.Objects, "settings", "data."+key))
		}
		if diff := cmp.Diff(wants, append(got, fmt.Sprint(app.Release.AskedAPIs))); diff != "" || app.Release.NeedsLive {
			t.Errorf("%s: NeedsLive is %t: %s", cluster, app.Release.NeedsLive, diff)
		}
	}
}

func TestChartOutputIsWhatAClusterTakes(t *testing.T) {
	const crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: wides.x.io}, spec: {group: x.io, scope: Cluster, names: {kind: Wide, plural: wides}}}"
	app := withChart("namespace: shop", layout{
		"web/crds/wide.yaml":      crd,
		"web/templates/NOTES.txt": "not: [yaml",
		"web/templates/a.yaml": configMap("here") + "data: {a: first, a: last}\n---\n# nothing\n---" + configMap("there") + "  namespace: other\n---\n" + crd +
			"\n---\n{apiVersion: v1, kind: List, items: [{apiVersion: x.io/v1, kind: Wide, metadata: {name: wide}, spec: {enabled: yes}}, {apiVersion: y.io/v1, kind: Other, metadata: {name: unknown}}]}" +
			"\n---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role}}" +
			"\n---\n{apiVersion: v1, kind: Secret, metadata: {name: secret}, stringData: {a: b}}" +
			"\n---\n" + configMap("here") + "  annotations: {helm.sh/hook: pre-install}",
		"web/templates/pod.yaml": `{apiVersion: v1, kind: Pod, metadata: {name: pod}, spec: {imagePullSecrets: [{name: a}, {name: a}], containers: [{env: [
			{name: A, value: one}, {name: B, value: $(A) $$(A)}, {name: A, value: $(A)-two}, {name: C, value: x}, {name: C, valueFrom: {}}]}]}}`,
	}).app(t, New(Limits{}))
	contains(t, appJSON(t, app), `"data":{"a":"last"}`, `"spec":{"enabled":true}`, `"imagePullSecrets":[{"name":"a"}]`,
		`"env":[{"name":"B","value":"one $$(A)"},{"name":"A","value":"one-two"},{"name":"C","valueFrom":{}}]`)
	var got []string
	for _, o := range app.Objects {
		got = append(got, fmt.Sprint(o.Namespace, "/", o.Name, " ", gjson.GetBytes(o.JSON, "metadata.namespace").Str == o.Namespace, app.IsHook(o)))
	}
	want := []string{
		"/wides.x.io true false", "shop/here true false", "other/there true false", "/wide true false", "shop/unknown true false",
		"/role true false", "shop/secret true false", "shop/pod true false", "shop/here true true",
	}
	if diff := cmp.Diff(want, got); diff != "" || app.Problems != nil || len(app.Release.CRDs) != 1 {
		t.Error(diff, app.Problems, app.Release.CRDs)
	}
}

func TestChartsShareTheirCRDs(t *testing.T) {
	crd := func(name, version string) string {
		return "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: " + name + ", labels: {version: " + version + "}}}\n"
	}
	r := withChart("", layout{
		"clusters/fleet.yaml": fleetOf("", "manifests: [web]"),
		"clusters/apps.yaml":  appDocument("one", "path: web, namespace: one") + appDocument("two", "path: web, namespace: two") + appDocument("zoo", "path: zoo"),
		"web/crds/a.yaml":     crd("as.x.io", "old") + crd("bs.x.io", "old"), "web/templates/a.yaml": settings("a: {{ randAlpha 3 }}"), "zoo/a.yaml": crd("bs.x.io", "new"),
	}).load(t, New(Limits{}))
	apps := rendered(t, r, "a").Apps
	for i, want := range []string{"[as.x.io settings]", "[settings]"} {
		for _, objects := range [][]object.Object{apps[i].Objects, renderLive(t, apps[i], clusterWith(nil))} {
			var got []string
			for _, o := range objects {
				got = append(got, o.Name)
			}
			if fmt.Sprint(got) != want || len(apps[i].Problems) != 1 {
				t.Error(apps[i].Name, got, apps[i].Problems)
			}
		}
		contains(t, apps[i].Problems, `"bs.x.io" is left out, because App "zoo" has another version of it`)
	}
	contains(t, rendered(t, r, "b").Problems, "manifests: web/Chart.yaml is a Helm chart's; make it an App")
}

func TestKustomizeFieldsChangeAChartsOutput(t *testing.T) {
	patch := func(namespace, field string) string {
		return fmt.Sprintf(`{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web%s}, spec: {%s}}'}`, namespace, field)
	}
	app := withChart("namespace: shop, components: [extra], images: [{name: web, newTag: '2'}], patches: ["+patch("", "replicas: 3")+", "+patch(", namespace: shop", "paused: true")+
		`, {target: {namespace: shop, kind: ConfigMap}, patch: '[{"op": "replace", "path": "/data/fixed", "value": "mine"}, {"op": "add", "path": "/metadata/annotations", "value": {"a": "b"}}]'}]`, layout{
		"web/templates/a.yaml":     deployment + "---\n" + configMap("there") + "  namespace: other\n",
		"web/templates/b.yaml":     settings("fixed: {{ randAlpha 12 }}", "drawn: {{ randAlpha 12 }}"),
		"extra/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [a.yaml]}",
		"extra/a.yaml":             configMap("added"),
	}).app(t, New(Limits{}))
	text := appJSON(t, app)
	contains(t, text, `"paused":true,"replicas":3`, `"image":"web:2"`, `"fixed":"mine"`, `"name":"added","namespace":"shop"`, `"name":"there","namespace":"other"`)
	if strings.Contains(text, "internal.") || strings.Count(text, "annotations") != 1 || app.Problems != nil {
		t.Error(text, app.Problems)
	}
	o := named(t, app.Objects, "settings")
	if got := fmt.Sprint(o.Position, o.AtApply.Reasons()); got != "web/templates/b.yaml:2:1 [data.drawn]" {
		t.Error(got)
	}
}

func TestVariablesInCharts(t *testing.T) {
	const script = `echo ${HOME} $$ $${TIER} ${UNSET:-x} ${A%%.*} ${ $(date) \\${B}$`
	f := withChart(`variables: {TIER: web, COUNT: 3, KEPT: no}, variablesFiles: [secret.yaml], valuesFiles: [values.yaml], `+
		`values: {quoted: "${COUNT}", kept: "$${KEPT}", password: "${PASSWORD}"}, images: [{name: web, newTag: "v${COUNT}"}]`, layout{
		"values.yaml": "count: ${COUNT}\nzone: ${ZONE:=none}\n",
		"secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {PASSWORD: " + marker + "}}",
		"web/templates/a.yaml": deployment + "---\n" + settings(`types: {{ kindOf .Values.count }} {{ kindOf .Values.quoted }} {{ .Values.zone }}`, `kept: {{ .Values.kept }}`,
			`encoded: {{ b64enc .Values.password }}`, "script: '"+script+"'", `own: ${TIER} ${HOME}`) +
			"---\n" + configMap("untouched") + "data: {script: '" + script + "'}",
	})
	b := New(Limits{})
	app := f.app(t, b)
	appJSON(t, app)
	for key, want := range map[string]string{"types": "float64 string none", "kept": "${KEPT}", "encoded": "aHVudGVyMi1tYXJrZXI=", "script": script, "own": "web ${HOME}"} {
		if got := fieldOf(t, app.Objects, "settings", "data."+key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	contains(t, fieldOf(t, app.Objects, "untouched", "data.script"), script)
	contains(t, linesOf(app.Objects), `"image":"web:v3"`)

	contains(t, f.with(layout{"values.yaml": "a: b\nhost: www.${DOMAIN}\n"}).app(t, b).Problems, `values.yaml:2:11: App "web": chart "web": the variable DOMAIN is not set for Cluster "a" and 1 more`)
	contains(t, f.with(layout{"web/templates/a.yaml": `{{ fail (print "bad " .Values.password) }}`}).app(t, b).Problems, "bad ***")
}

func TestVariablesStayOutOfAChartsScripts(t *testing.T) {
	f := withChart(`variables: {TIER: web}, variablesFiles: [secret.yaml], values: {password: "${PASSWORD}", db: {tier: "${TIER}"}}`, layout{
		"secret.yaml":          "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {PASSWORD: " + marker + "}}",
		"web/templates/a.yaml": settings("script: login ${PASSWORD} ${TIER}"),
		"web/charts/db-1.0.0.tgz": layout{
			"db/Chart.yaml": chartFile("db"), "db/templates/a.yaml": configMap("db") + "data: {script: 'echo ${TIER} {{ .Values.tier }}'}",
		}.packed(t),
	})
	app := f.app(t, New(Limits{}))
	appJSON(t, app)
	for name, want := range map[string]string{"settings": "login ${PASSWORD} web", "db": "echo ${TIER} web"} {
		if got := fieldOf(t, app.Objects, name, "data.script"); got != want {
			t.Errorf("the script of %s is %q, want %q", name, got, want)
		}
	}
}

func TestClustersShareAChartsBuild(t *testing.T) {
	f := withChart("variables: {}, values: {tier: '${TIER}'}", layout{
		"clusters/fleet.yaml":  fleetOf("variables: {TIER: web, OTHER: a}", "variables: {TIER: web, OTHER: b}", "variables: {TIER: db}"),
		"web/templates/a.yaml": settings("tier: {{ .Values.tier }}", "script: ${HOME}"), "web/values-other.yaml": "a: b",
	})
	b := New(Limits{})
	first := func(r *Repository, cluster string) *byte { return &rendered(t, r, cluster).Apps[0].Objects[0].JSON[0] }
	r := f.load(t, b)
	if first(r, "a") != first(r, "b") || first(r, "a") == first(r, "c") {
		t.Error("only clusters a and b have the same inputs")
	}
	if next := f.with(layout{"web/values-other.yaml": "a: c", "other.yaml": ""}).load(t, b); first(next, "a") != first(r, "a") {
		t.Error("it was built again, though nothing that it read has changed")
	}
	contains(t, appJSON(t, f.with(layout{"web/templates/new.yaml": configMap("new")}).app(t, b)), `"new"`)
}

func TestChartMistakes(t *testing.T) {
	t.Parallel()
	const schema = `{"additionalProperties": false, "required": ["host"], "properties": {"host": {"type": "string", "pattern": "^[a-z]+$"}, "db": {}, "replicas": {"type": "integer", "minimum": 1},
		"mode": {"enum": ["a", "b"]}, "ports": {"items": {"anyOf": [{"type": "string"}, {"type": "object", "properties": {"port": {"type": "integer"}}}]}}}}`
	base := layout{"web/values.yaml": "host: a", "web/values.schema.json": schema, "web/templates/ok.yaml": configMap("ok")}
	template := func(text string) layout { return layout{"web/templates/a.yaml": text} }
	dependency := func(text string) layout {
		return layout{"web/Chart.yaml": chartFile("web") + "dependencies:\n  - name: db\n    " + text}
	}
	failing := layout{"db/Chart.yaml": chartFile("db"), "db/templates/a.yaml": "\n{{ required \"give a size\" .Values.size }}"}
	large := layout{"db/Chart.yaml": chartFile("db"), "db/zeros": strings.Repeat("\x00", 51<<20)}.packed(t)
	b := keptBusy(t)
	for _, c := range []struct {
		spec  string
		files layout
		want  string
	}{
		{"values: {replicas: 0}", nil, `clusters/apps.yaml:5:28: App "web": values: replicas must be at least 1, by the schema of the chart web`},
		{"values: {replica: 2}", nil, `clusters/apps.yaml:5:28: App "web": values: replica is not a known key, by the schema of the chart web; did you mean "replicas"?`},
		{"values: {host: null}", nil, `clusters/apps.yaml:5:28: App "web": values: host is required`},
		{"", layout{"web/values.yaml": ""}, `clusters/apps.yaml:5:14: App "web": values: host is required, by the schema of the chart web; set it in values`},
		{"valuesFiles: [a.yaml, b.yaml]", layout{"a.yaml": "mode: a", "b.yaml": "\nmode: " + marker}, `b.yaml:2:1: App "web": values: mode must be one of ["a","b"]`},
		{"valuesFiles: [a.yaml], values: {mode: a}", layout{"a.yaml": "mode: c\nhost: " + marker}, `[a.yaml:2:1: App "web": values: host must match ^[a-z]+$, by the schema of the chart web]`},
		{"valuesFiles: [a.yaml]", layout{"a.yaml": "ports:\n  - http\n  - port: x"}, `a.yaml:3:5: App "web": values: ports[1].port must be a whole number, not a string`},
		{"values: {ports: [1]}", nil, `values: ports[0] must be a mapping or a string`},
		{
			"valuesFiles: [a.yaml]", layout{"a.yaml": "db:\n  size: x", "web/charts/db/Chart.yaml": chartFile("db"), "web/charts/db/values.schema.json": `{"properties": {"size": {"type": "number"}}}`},
			`a.yaml:2:3: App "web": values: db.size must be a number, not a string, by the schema of the chart db`,
		},
		{"values: {db: " + marker + "}", layout{"web/charts/db/Chart.yaml": chartFile("db")}, `clusters/apps.yaml:5:28: App "web": values: db holds the values of a subchart`},
		{"", layout{"web/values.schema.json": "{\n,}"}, `web/values.schema.json:2:1: App "web": this is no valid JSON schema`},
		{"valuesFiles: [a.yaml]", nil, `clusters/apps.yaml:5:33: App "web": valuesFiles: a.yaml does not exist`},
		{"valuesFiles: [a.yaml]", layout{"a.yaml": "a: b\n\tc: " + marker}, `a.yaml:2:1: App "web": a tab indents this line`},
		{"valuesFiles: [a.yaml]", layout{"a.yaml": marker}, `a.yaml:1:1: App "web": values must be a mapping`},
		{"", layout{"web/values.yaml": "a: b\nc: [" + marker}, `web/values.yaml:2:1: App "web": invalid YAML`},

		{"", template("\n\n  {{ required \"set a password\" .Values.password }}"), `web/templates/a.yaml:3:6: App "web": set a password`},
		{"", template("\n{{ .Values.a.b }}"), `web/templates/a.yaml:2:11: App "web": at {{ .Values.a.b }}: nil pointer evaluating interface {}.b`},
		{"", template("\n{{ if }}"), `web/templates/a.yaml:2:1: App "web": missing value for if`},
		{"", template(`{{ env "HOME" }}`), `web/templates/a.yaml:1:1: App "web": function "env" not defined`},
		{"", template(`{{ tpl "` + marker + ` {{ .a.b.c }}" . }}`), `web/templates/a.yaml:1:4: App "web": at {{ .a.b.c }}: nil pointer`},
		{
			"", layout{"web/templates/a.yaml": "\n{{ include \"h\" . }}", "web/templates/_h.tpl": "{{ define \"h\" }}\n\n{{ .Values.a.b }}{{ end }}"},
			`web/templates/_h.tpl:3:11: App "web": at {{ .Values.a.b }}: nil pointer evaluating interface {}.b (included from web/templates/a.yaml:2)`,
		},
		{"", template("{{/* a\nb */}}\n" + settings("a: b", `c: {{ "`+marker+`: d" }}`)), `web/templates/a.yaml:9:1: App "web": in what this renders, at or after this line: invalid YAML: a ':' is out of place`},
		{"", template("kind: ConfigMap\nmetadata: {name: a}"), `web/templates/a.yaml:1:1: App "web": this document has no apiVersion`},
		{"", template(configMap("Upper")), `web/templates/a.yaml:2:1: App "web": ConfigMap "default/Upper": an API server refuses the name`},
		{"", template(`{{ $s := lookup "v1" "Secret" "a" "b" }}{{ required "set a password" .Values.password }}`), `web/templates/a.yaml:1:44: App "web": set a password`},
		{"", layout{"web/charts/db-1.0.0.tgz": failing.packed(t)}, `clusters/apps.yaml:5:14: App "web": web/charts/db-1.0.0.tgz/templates/a.yaml:2: give a size`},
		{"", dependency("repository: file://../db\n    alias: db").with(failing), `db/templates/a.yaml:2:4: App "web": give a size`},

		{"", dependency("version: 1.0.0"), `web/Chart.yaml:5:1: App "web": the dependency db is not in charts/`},
		{"", dependency("repository: file://../../db"), `the dependency db is outside the repository`},
		{"", dependency("repository: file://."), `the dependency db depends on this chart in turn`},
		{"", dependency("repository: file://../db\n    version: 2.x").with(failing), `the dependency db is db 1.0.0 there, and not 2.x`},
		{"", layout{"web/Chart.yaml": chartFile("web") + "type: library"}, `web is a library chart`},
		{"", layout{"web/Chart.yaml": chartFile("web") + "kubeVersion: <1.20"}, `web/Chart.yaml:4:1: App "web": the chart needs Kubernetes <1.20, and not 1.`},
		{"", layout{"web/charts/a.tgz": "text"}, `web/charts/a.tgz is no packaged chart`},
		{"", layout{"web/charts/a.tgz": layout{"a/../../x": ""}.packed(t)}, `illegally references parent directory`},
		{"", layout{"web/charts/a.tgz": large, "web/charts/b.tgz": large}, `web/charts/b.tgz is larger than the limit of 100 MiB`},
		{"", layout{"web/templates/a.yaml": "-> /etc/passwd"}, `web/templates/a.yaml leads outside the repository`},
		{"", layout{"web/templates/again": "-> ."}, `the symbolic link web/templates/again leads back`},
	} {
		app := withChart(c.spec, base.with(c.files)).app(t, b)
		contains(t, app.Problems, c.want)
		if !app.Problems.HasErrors() || app.Release != nil || !app.Mentions("my-web-redis") {
			t.Errorf("%s: it is no failure of a chart: %v", c.want, app.Problems)
		}
	}
	plain := layout{"web/a.yaml": configMap("a")}
	contains(t, withApp("values: {a: b}", plain).app(t, b).Problems, "values are for a chart, and web is none")
	contains(t, withApp("releaseName: a", plain).app(t, b).Problems, "releaseName is for a chart")
	contains(t, withApp("", layout{"web/inner/Chart.yaml": chartFile("a")}).app(t, b).Problems, "web holds the chart web/inner")
}

func TestRemoteCharts(t *testing.T) {
	server := registry.Start(t, registry.Options{})
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		server.AddChart(t, registry.Files{
			"Chart.yaml": "{apiVersion: v2, name: db, version: " + version + "}", ".helmignore": "templates/",
			"templates/a.yaml": configMap("{{ .Chart.Name }}-{{ .Chart.Version }}") + `{{ if .Values.fail }}{{ fail "refused" }}{{ end }}`,
		})
	}
	dependency := func(version string) string {
		return fmt.Sprintf("dependencies: [{name: db, version: %s, repository: %q}]", version, server.Charts)
	}
	dir := withChart("", layout{
		"clusters/apps.yaml": appDocument("folder", "path: web") +
			appDocument("remote", fmt.Sprintf("chart: {repository: %q, name: db, version: 2.x}, overrides: [{clusters: {names: [b]}, chart: {version: 1.x}, values: {fail: true}}]", server.Charts)),
		"web/Chart.yaml": chartFile("web") + dependency("1.x"), "web/Chart.lock": dependency("1.0.0"),
	}).writeTo(t, t.TempDir())
	if locked := lockAt(t, dir); locked.Failures != nil {
		t.Fatal(locked.Failures)
	}
	r := load(t, fetching(t), dir)
	apps := rendered(t, r, "a").Apps
	contains(t, appJSON(t, apps[0]), `"db-1.0.0"`)
	contains(t, appJSON(t, apps[1]), `"db-2.0.0"`)
	contains(t, linesOf(renderLive(t, apps[1], clusterWith(nil))), `"db-2.0.0"`)
	contains(t, rendered(t, r, "b").Apps[1].Problems, `[clusters/apps.yaml:10:`, `db@1.1.0)/templates/a.yaml:5: refused]`)
}

func TestAChartReachesNothing(t *testing.T) {
	outside := layout{"schema.json": `{"type": "string"}`}.writeTo(t, t.TempDir())
	app := withChart("values: {a: 1, b: 1, c: 1}", layout{
		"web/values.schema.json": `{"properties": {"a": {"$ref": "file://` + outside + `/schema.json"},
			"b": {"oneOf": [{"$ref": "http://127.0.0.1:1/a.json#/definitions/a"}, {"type": "number"}]}, "c": {"$ref": "#/$defs/c"}}, "$defs": {"c": {"type": "number"}}}`,
		"web/templates/a.yaml": settings(`host: "{{ getHostByName "localhost" }}"`, `file: "{{ .Files.Get "../clusters/fleet.yaml" }}{{ .Files.Get "ignored.txt" }}"`, `own: {{ .Files.Get "own.txt" }}`),
		"web/own.txt":          "mine", "web/ignored.txt": "ignored", "web/.helmignore": "ignored.*\r\n",
	}).app(t, New(Limits{}))
	contains(t, appJSON(t, app), `"data":{"file":"","host":"","own":"mine"}`)
	contains(t, app.Problems, `web/values.schema.json:1:1: warning: App "web": the values that file://`)
}

func TestAChartIsBounded(t *testing.T) {
	for want, c := range map[string]struct {
		limits   Limits
		template string
	}{
		"took longer than the time limit":   {Limits{Time: 2 * time.Second}, "{{ range 1000000 }}{{ range 1000000 }}{{ end }}{{ end }}"},
		"needed more than the memory limit": {Limits{Memory: 128 << 20}, `{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`},
	} {
		r := withChart("", layout{"web/templates/a.yaml": c.template}).load(t, New(Limits{}))
		r.builder.children.endIdle()
		r.builder.children.limits = c.limits.withDefaults()
		contains(t, rendered(t, r, "a").Apps[0].Problems, want)
	}
}
