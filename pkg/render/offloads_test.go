package render_test

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/rendered"
)

func TestPoliciesShareANamespace(t *testing.T) {
	f := rendered.Fleet(t, `
		clusters: {home: {}, east: {}, west: {}, north: {}}
		peerings: all: spec: {home: "home", hosts: names: ["east", "west", "north"]}
		policies: {
			"a-rest": spec: {home: "home", namespaces: ["m*"], hosts: names: ["east"]}
			gangs: spec: {
				home: "home", namespaces: ["ml"], hosts: names: ["east", "west"], podSelector: matchExpressions: [{key: "job", operator: "Exists"}]
				hostSchedulerName: "volcano", reflect: [{apiVersion: "scheduling.volcano.sh/v1beta1", kind: "PodGroup", resource: "podgroups"}]
			}
			private: spec: {home: "home", namespaces: ["ml"], hosts: names: ["north"], apiAccess: "None", podSelector: matchLabels: {data: "private", team: "a"}}
		}`)
	objects, _ := rendered.Cluster(t, render.Input{Fleet: f}, "home")
	links := map[string]*contract.Link{}
	for _, o := range objects {
		var config corev1.ConfigMap
		if o.Kind == "ConfigMap" && json.Unmarshal(o.JSON, &config) == nil && config.Data[contract.LinkKey] != "" {
			link := &contract.Link{}
			must.Succeed(t, json.Unmarshal([]byte(config.Data[contract.LinkKey]), link))
			links[link.Host.Name] = link
		}
	}
	if len(links) != 3 {
		t.Fatalf("the links are %v", links)
	}

	for _, tc := range []struct {
		labels    map[string]string
		policyIn  map[string]string
		scheduler string
	}{
		{nil, map[string]string{"east": "a-rest"}, ""},
		{map[string]string{"data": "private"}, map[string]string{"east": "a-rest"}, ""},
		{map[string]string{"job": "one"}, map[string]string{"east": "gangs", "west": "gangs"}, "volcano"},
		{map[string]string{"job": "one", "data": "private", "team": "a"}, map[string]string{"north": "private"}, ""},
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Labels: tc.labels}}
		for host, link := range links {
			want, got := tc.policyIn[host], link.OffloadOf(pod)
			if got.Selects(pod.Labels) != (want != "") || want != "" && (got.Policy != want || got.HostSchedulerName != tc.scheduler) {
				t.Errorf("in %s, %v must have the policy %q: %+v", host, tc.labels, want, got)
			}
			if want != "" && link.NodeLabels("node", "")[contract.PolicyLabel(want)] == "" {
				t.Errorf("the nodes of %s are closed to %s", host, want)
			}
			// This is all that an agent reads which knows one policy to a namespace.
			if old := link.Offload("ml"); len(link.Offloads) != 1 || old.Selects(pod.Labels) && old.Policy != want {
				t.Errorf("in %s, an older agent would run %v under %+v", host, tc.labels, link.Offloads)
			}
		}
	}
	if labels := links["east"].NodeLabels("node", ""); labels[contract.PolicyLabel("private")] != "" {
		t.Errorf("east is open to a policy that leaves it out: %v", labels)
	}
	if east, north := links["east"].Offload("ml"), links["north"].Offload("ml"); len(east.Reflect) != 1 || north.Reflect != nil || north.APIAccess != contract.APIAccessNone {
		t.Errorf("a link must get the terms of its own policies: east has %+v, and north %+v", east, north)
	}
}
