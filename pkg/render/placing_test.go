package render_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/rendered"
)

func TestOnlyPodsWithAChoiceArePlaced(t *testing.T) {
	const one, hostsOnly, inHosts, perNode = `hosts: names: ["a"], `, `placement: "HostsOnly", `, `agent: runIn: "Host"`, `nodes: mode: "PerNode"`
	const glob = `namespaces: ["ml-*"], `
	for _, c := range []struct {
		peering, policy string
		want            contract.Placing
	}{
		{"", hostsOnly, contract.PlaceAll},
		{"", one, contract.PlaceAll},
		{"", one + hostsOnly, ""},
		{"", one + hostsOnly + `keepTogether: ["job"]`, contract.PlaceGroups},
		{`nodes: {mode: "Pool", pools: [{name: "x", selector: {}}, {name: "y", selector: {}}]}`, one + hostsOnly, contract.PlaceAll},
		{perNode, "", ""},
		{perNode, `placement: "PreferHome"`, contract.PlaceAfterHome},
		{perNode, `preferHosts: [{names: ["b"]}]`, contract.PlaceAll},
		{inHosts, hostsOnly, ""},
		{inHosts, hostsOnly + `waitForRoom: "1m"`, contract.PlaceAll},
		{inHosts, `preferHosts: [{names: ["b"]}]`, contract.PlaceAfterHome},
		{"", glob, ""},
		{"", glob + hostsOnly, contract.PlaceAll},
		{"", glob + `waitForRoom: "1m"`, contract.PlaceAfterHome},
	} {
		f := rendered.Fleet(t, fmt.Sprintf(`clusters: {home: {}, a: {}, b: {}}
			peerings: p: spec: {home: "home", hosts: names: ["a", "b"], %s}
			policies: p: spec: {home: "home", namespaces: *["ml"] | ["ml-*"], %s}`, c.peering, c.policy))
		objects, _ := rendered.Cluster(t, render.Input{Fleet: f}, "home")
		var steering contract.Steering
		for _, o := range objects {
			if o.Name == contract.SteeringName("home") {
				must.Succeed(t, json.Unmarshal([]byte(gjson.GetBytes(o.JSON, "data."+gjson.Escape(contract.SteeringKey)).Str), &steering))
			}
		}
		if got := steering.Rules[0].Placing; got != c.want {
			t.Errorf("with {%s} and {%s} it places %q, and not %q", c.peering, c.policy, got, c.want)
		}
	}
}

func TestPodsThatHomeCanRunNeedNoAgentUnderPolicyAdmission(t *testing.T) {
	for policy, gated := range map[string]bool{"": false, `preferHosts: [{names: ["b"]}]`: false, `placement: "HostsOnly"`: true} {
		f := rendered.Fleet(t, `clusters: {home: spec: admission: "Policy", a: {}, b: {}}
			peerings: p: spec: {home: "home", hosts: names: ["a", "b"]}
			policies: p: spec: {home: "home", namespaces: ["ml"], `+policy+"}")
		objects, _ := rendered.Cluster(t, render.Input{Fleet: f}, "home")
		at := slices.IndexFunc(objects, func(o object.Object) bool { return o.Kind == "MutatingAdmissionPolicy" && o.Name == "exclave-steer-p" })
		patches := gjson.GetBytes(objects[at].JSON, "spec.mutations.0.jsonPatch.expression").Str
		// Where home is tried first, only a pod of a group gets the gate, and this policy has none.
		if got := strings.Contains(patches, `g.name == "`+contract.PlacerGate+`") ?`); got != gated {
			t.Errorf("with {%s} admission gates its pods: %v", policy, got)
		}
	}
}
