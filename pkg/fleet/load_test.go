package fleet_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

func loadExample(t *testing.T, name string) *fleet.Fleet {
	t.Helper()
	f, problems := fleet.Load(os.DirFS("../../examples/"+name), "clusters")
	if len(problems) > 0 {
		t.Fatalf("%s has problems: %v", name, problems)
	}
	return f
}

func TestExamplesResolveTheirLinks(t *testing.T) {
	link := func(home, host, peering, agent string, policies ...string) fleet.Link {
		return fleet.Link{Home: home, Host: host, Peering: peering, AgentCluster: agent, Policies: policies}
	}
	for name, want := range map[string][]fleet.Link{
		"mlops":   {link("control", "gpu-east", "training", "control", "gangs", "pipelines"), link("control", "gpu-west", "training", "control", "gangs", "pipelines")},
		"stretch": {link("app", "dc-a", "datacentres", "dc-a", "shop"), link("app", "dc-b", "datacentres", "dc-b", "shop"), link("app", "dc-c", "datacentres", "dc-c", "shop")},
		"edge":    {link("hq", "store-graz", "stores", "store-graz", "checkout"), link("hq", "store-leeds", "stores", "store-leeds"), link("hq", "store-lyon", "stores", "store-lyon", "checkout")},
		"tenant":  {link("team-a", "shared", "team-a", "shared", "team-a"), link("team-b", "shared", "team-b", "shared", "team-b")},
		"podless": {link("front", "workers", "front", "tools", "batch")},
	} {
		t.Run(name, func(t *testing.T) {
			f := loadExample(t, name)
			if diff := cmp.Diff(want, f.Links); diff != "" {
				t.Error(diff)
			}
			data, err := json.Marshal(f)
			if err != nil {
				t.Fatal(err)
			}
			var back fleet.Fleet
			if err := json.Unmarshal(data, &back); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(f, &back); diff != "" {
				t.Errorf("changed in a JSON round trip: %s", diff)
			}
		})
	}
}

func TestDefaults(t *testing.T) {
	edge, mlops := loadExample(t, "edge"), loadExample(t, "mlops")
	at := func(line, column int) text.Position {
		return text.Position{File: "clusters/fleet.yaml", Line: line, Column: column}
	}
	want := &fleet.Cluster{
		Meta: fleet.Meta{Name: "control", Position: at(9, 18)}, StatePosition: at(9, 18),
		Manifests: []fleet.Manifest{{Path: "apps/pipelines", Position: at(11, 15)}},
		Context:   "control", Delivery: fleet.Push, ClusterDomain: "cluster.local", KubernetesVersion: fleet.NewestKubernetes, RunsPods: true, Admission: fleet.AdmissionWebhook, State: fleet.Active,
		Hosting: fleet.Hosting{PodSecurity: "baseline"}, Drift: fleet.Drift{Mode: fleet.DriftRepair}, Prune: object.PruneGuarded,
	}
	if diff := cmp.Diff(want, mlops.Cluster("control")); diff != "" {
		t.Error(diff)
	}
	peering := mlops.Peering("training")
	if peering.Nodes.Mode != fleet.NodesAggregate || peering.Scheduling != fleet.SchedulingHome || peering.Network != fleet.Tunnel ||
		peering.Agent != (fleet.Agent{RunIn: fleet.RunInHome, Replicas: 2}) || peering.Quota.Cpu().Value() != 64 {
		t.Errorf("peering = %+v", peering)
	}
	policy := mlops.Policy("pipelines")
	if policy.RBAC != (fleet.RBAC{From: fleet.RBACFromGit}) || policy.RescheduleAfter.Duration != 5*time.Minute ||
		policy.OnDisconnect != fleet.OnDisconnectAuto || policy.NamespaceMapping != fleet.SameName {
		t.Errorf("policy = %+v", policy)
	}
	if !edge.Policy("checkout").RBAC.Mirror {
		t.Error("apiAccess Host does not mirror RBAC")
	}
	if got := edge.Cluster("hq").Manifests[0].Position.String(); got != "clusters/fleet.cue:8:33" {
		t.Errorf("a manifest in CUE is at %s", got)
	}
}
