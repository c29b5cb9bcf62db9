package fleet_test

import (
	"os"
	"reflect"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

func loadCUE(t *testing.T, text string) *fleet.Fleet {
	t.Helper()
	return mustLoad(t, withBase(map[string]string{"clusters/more.cue": "package fleet\n" + text}))
}

// The fleet sets every field of the schema, so a Go field that stays zero has the wrong name.
func TestEveryFieldArrives(t *testing.T) {
	f := mustLoad(t, os.DirFS("testdata/everything"))
	set := map[string]bool{}
	var visit func(v reflect.Value)
	visit = func(v reflect.Value) {
		v = reflect.Indirect(v)
		if v.Kind() == reflect.Slice {
			for i := range v.Len() {
				visit(v.Index(i))
			}
		} else if v.Kind() == reflect.Struct && v.Type().PkgPath() == reflect.TypeFor[fleet.Fleet]().PkgPath() {
			for field, value := range v.Fields() {
				name := v.Type().Name() + "." + field.Name
				set[name] = set[name] || !value.IsZero()
				visit(value)
			}
		}
	}
	visit(reflect.ValueOf(f))
	for name, isSet := range set {
		if !isSet {
			t.Errorf("%s is never set", name)
		}
	}
	if !slices.Equal(f.ImagePullSecrets, []string{"plain", "named"}) {
		t.Errorf("imagePullSecrets = %v", f.ImagePullSecrets)
	}
	if cpu := f.Peering("pools").Quota.Cpu().MilliValue(); cpu != 1500 {
		t.Errorf("cpu = %dm", cpu)
	}
	if got := f.Cluster("hub").Labels; got["country"] != "no" || got["since"] != "2024-01-01" {
		t.Errorf("labels = %v", got)
	}
}

func TestCUEReadsAndCompletesYAML(t *testing.T) {
	f := mustLoad(t, withBase(map[string]string{
		"clusters/web.yaml": header + "kind: OffloadPolicy\nmetadata: {name: web}\nspec: {namespaces: [web]}\n",
		"clusters/more.cue": `package fleet
import "example.com/shop/lib"
policies: [_]: spec: home: "hub"
for name, c in clusters if c.spec.runsPods && name != "hub" {
	policies: (name): spec: {namespaces: ["\(fleet.metadata.name)-\(c.spec.context)"], hosts: names: [c.metadata.name]}
}
clusters: paris: #Cluster & {spec: wave: lib.last}
`,
		"cue.mod/module.cue": `module: "example.com/shop@v0"`,
		"lib/lib.cue":        "package lib\nimport \"strings\"\nlast: len(strings.Fields(\"a b\"))\n",
	}))
	if len(f.Policies) != 3 || f.Policy("web").Home != "hub" || !f.Policy("ohio").Covers("shop-ohio") || f.Cluster("paris").Wave != 2 {
		t.Errorf("fleet = %+v", f)
	}
}

func TestOwnDefinitionsDoNotMeetTheSchemas(t *testing.T) {
	f := loadCUE(t, "#Cluster: {size: int}\n_rome: #Cluster & {size: 2}\nclusters: rome: spec: wave: _rome.size\n")
	if f.Cluster("rome").Wave != 2 {
		t.Errorf("rome = %+v", f.Cluster("rome"))
	}
}

func TestRetiredHostHasNoLink(t *testing.T) {
	f := loadCUE(t, `clusters: ohio: spec: state: "Retired"
policies: web: spec: {home: "hub", namespaces: ["web"], hosts: names: ["ohio"]}`)
	if len(f.Links) != 1 || f.Links[0].Host != "paris" || f.Links[0].Policies != nil {
		t.Errorf("links = %+v", f.Links)
	}
}

func TestFleetsThatWork(t *testing.T) {
	const web = "policies: web: spec: {home: \"hub\", namespaces: [\"web\"]}\n"
	for name, text := range map[string]string{
		"an outage is not refused": web + `clusters: ohio: spec: state: "Lost"
			guardrails: g: spec: surviveLossOf: "zone"`,
		"an agent at home survives a host": web + `guardrails: g: spec: surviveLossOf: "cluster"`,
		"a chain carries other namespaces": web + `policies: web: spec: hosts: names: ["paris"]
			peerings: on: spec: {home: "paris", hosts: names: ["ohio"]}
			policies: on: spec: {home: "paris", namespaces: ["db*"]}
			guardrails: g: spec: {namespaces: ["web"], hostsMustMatch: matchLabels: region: "eu"}`,
		"a loop of links ends": `policies: [_]: spec: {namespaces: ["*"], namespaceMapping: "Prefixed"}
			policies: {out: spec: home: "hub", back: spec: home: "paris"}
			peerings: back: spec: {home: "paris", hosts: names: ["hub"]}
			guardrails: g: spec: hostsMustMatch: {}`,
		"tunnels need no distinct ranges": `clusters: [_]: spec: podCIDRs: ["10.0.0.0/16"]`,
		"prefixes keep homes apart": web + `peerings: two: spec: {home: "ohio", hosts: names: ["paris"]}
			policies: two: spec: {home: "ohio", namespaces: ["web"], namespaceMapping: "Prefixed"}`,
		"a glob leaves kube-system to another policy": `policies: all: spec: {home: "hub", namespaces: ["k*"]}
			policies: system: spec: {home: "hub", namespaces: ["kube-system"], namespaceMapping: "Prefixed"}`,
	} {
		t.Run(name, func(t *testing.T) { loadCUE(t, text) })
	}
}

func TestSelectorMatches(t *testing.T) {
	expression := func(key, operator string, values ...string) *fleet.Selector {
		return &fleet.Selector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: metav1.LabelSelectorOperator(operator), Values: values}}}
	}
	for _, test := range []struct {
		selector *fleet.Selector
		want     bool
	}{
		{nil, true},
		{&fleet.Selector{}, true},
		{&fleet.Selector{Names: []string{"paris"}, MatchLabels: map[string]string{"region": "eu"}}, true},
		{&fleet.Selector{Names: []string{"ohio"}, MatchLabels: map[string]string{"region": "eu"}}, false},
		{&fleet.Selector{MatchLabels: map[string]string{"zone": ""}}, false},
		{expression("region", "In", "us", "eu"), true},
		{expression("region", "NotIn", "eu"), false},
		{expression("zone", "NotIn", "a"), true},
		{expression("zone", "Exists"), false},
		{expression("zone", "DoesNotExist"), true},
	} {
		if got := test.selector.Matches("paris", map[string]string{"region": "eu"}); got != test.want {
			t.Errorf("%+v matches = %v", test.selector, got)
		}
	}
}

func TestImportsOfTheSchemaAndOfVendoredPackages(t *testing.T) {
	f := mustLoad(t, withBase(map[string]string{
		"clusters/more.cue": `package fleet
import (
	schema "exclave.dev/schemas:fleet"
	"example.org/sites"
)
clusters: (sites.name): schema.#Cluster & {spec: wave: 2}
`,
		"cue.mod/module.cue":                  `module: "example.com/shop"`,
		"cue.mod/pkg/example.org/sites/a.cue": "package sites\nname: \"rome\"\n",
	}))
	if rome := f.Cluster("rome"); rome == nil || rome.Wave != 2 {
		t.Errorf("rome = %+v", rome)
	}
}

func TestCUECopiesFromYAML(t *testing.T) {
	f := mustLoad(t, withBase(map[string]string{
		"clusters/rome.yaml": header + "kind: Cluster\nmetadata: {name: rome, labels: {a: b}}\nspec: {drift: {mode: Report, ignore: [{paths: [/a]}]}}\n",
		"clusters/more.cue":  "package fleet\nclusters: milan: {metadata: labels: clusters.rome.metadata.labels, spec: drift: clusters.rome.spec.drift}\n",
	}))
	if rome, milan := f.Cluster("rome"), f.Cluster("milan"); milan.Labels["a"] != "b" || !reflect.DeepEqual(milan.Drift, rome.Drift) {
		t.Errorf("milan = %+v", milan)
	}
}
