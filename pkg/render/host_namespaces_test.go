package render_test

import (
	"testing"

	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/rendered"
)

const shared = `clusters: host: spec: hosting: namespaces: ["sho?"]` + "\n"

func TestHostsOwnNamespaces(t *testing.T) {
	const (
		record  = `ConfigMap exclave-system/exclave-namespaces-home-to-host data.namespaces\.json|@fromstr|`
		minimum = `metadata.annotations.exclave\.dev/minimum-pod-security`
		own     = `OffloadPolicy "p": namespace "shop" is the host "host"'s own`
		globbed = `policies: p: spec: namespaces: ["s*"]`
	)
	namespace := func(name string) string { return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}" }
	runAll(t, []scenario{{
		name: "one that its manifests declare", cluster: "host", manifests: map[string]string{"host": namespace("shop")},
		problems: []string{own + " (its manifests declare it at manifests.yaml:1:1); to share it, Secrets included, add it to hosting.namespaces of Cluster host"},
	}, {
		name: "one that its manifests use", cluster: "host", manifests: map[string]string{"host": "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: shop}}"},
		problems: []string{own + " (its manifests put a Secret there"},
	}, {
		name: "default", cue: `policies: p: spec: namespaces: ["default"]`, cluster: "host",
		problems: []string{`namespace "default" is the host "host"'s own`},
	}, {
		name: "one that it offloads to the home", cluster: "host",
		cue:      `peerings: q: spec: {home: "host", hosts: names: ["home"]}, policies: q: spec: {home: "host", namespaces: ["shop"]}`,
		problems: []string{own + " (OffloadPolicy q has it at home)"},
	}, {
		name: "a Prefixed name", cue: `policies: p: spec: namespaceMapping: "Prefixed"`, cluster: "host", manifests: map[string]string{"host": namespace("home-shop")},
		problems: []string{`namespace "home-shop" is the host "host"'s own`},
	}, {
		name: "a glob that matches in Git", cue: globbed, cluster: "host", manifests: map[string]string{"home": namespace("shop"), "host": namespace("shop")},
		problems: []string{own},
	}, {
		name: "a glob that matches live costs only that namespace", cue: globbed + `, peerings: p: spec: agent: runIn: "Host"`, cluster: "host",
		manifests: map[string]string{"host": namespace("shop")}, live: render.Snapshot{"home": {Namespaces: []string{"shop", "stock"}}},
		want: map[string]string{
			"Namespace /shop metadata.labels": `{"exclave.dev/fleet":"test"}`, "RoleBinding shop/exclave-link-home-to-host": "",
			"RoleBinding stock/exclave-link-home-to-host": "yes", record + "mapped|@ugly": `["stock"]`, record + "refused|@keys": `["shop"]`,
			`ConfigMap exclave-system/exclave-link-home-to-host data.link\.json|@fromstr|offloads.#.namespace`: `["shop","stock"]`,
		},
		problems: []string{"warning: " + own},
	}, {
		name: "the host's own terms do not make it the host's", cluster: "host",
		manifests: map[string]string{"host": "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny, namespace: shop}}"},
		want:      map[string]string{"RoleBinding shop/exclave-link-home-to-host": "yes", "Namespace /shop " + minimum: ""},
	}, {
		name: "a shared one has only a minimum level", cue: shared, cluster: "host", manifests: map[string]string{"host": namespace("shop")},
		want: map[string]string{"RoleBinding shop/exclave-link-home-to-host": "yes", "Namespace /shop " + minimum: `"baseline"`},
	}})
}

// GKE Autopilot refuses them.
func TestNothingIsRenderedInKubeSystem(t *testing.T) {
	in := render.Input{Fleet: rendered.Fleet(t, pair+`peerings: p: spec: {agent: runIn: "Host", nodes: mode: "PerNode"}`)}
	for _, cluster := range []string{"home", "host"} {
		objects, _ := rendered.Cluster(t, in, cluster)
		for _, o := range objects {
			if o.Namespace == "kube-system" {
				t.Errorf("%s has %s %s there", cluster, o.Kind, o.Name)
			}
		}
	}
}
