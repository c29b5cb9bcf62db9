package install

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

func TestPullLinks(t *testing.T) {
	f := &fleet.Fleet{
		Clusters: []fleet.Cluster{
			{Meta: fleet.Meta{Name: "east"}}, {Meta: fleet.Meta{Name: "hq"}},
			{Meta: fleet.Meta{Name: "kiosk"}, Delivery: fleet.Pull}, {Meta: fleet.Meta{Name: "store"}, Delivery: fleet.Pull},
		},
		Links: []fleet.Link{
			{Home: "hq", Host: "east", AgentCluster: "hq"},
			{Home: "hq", Host: "kiosk"},
			{Home: "hq", Host: "store", AgentCluster: "store"},
		},
	}
	store := f.Links[2:]
	for _, c := range []struct {
		into, clusters string
		named, unnamed []fleet.Link
	}{
		{into: "hq"},
		{into: "hq", clusters: "east kiosk"},
		{into: "hq", clusters: "store", named: store},
		{into: "store", clusters: "hq", named: store},
		{into: "store", unnamed: store},
	} {
		p := Plan{Request: Request{Fleet: f, Into: c.into, Named: strings.Fields(c.clusters)}}
		named, unnamed := p.pullLinks()
		if diff := cmp.Diff(c.named, named) + cmp.Diff(c.unnamed, unnamed); diff != "" {
			t.Errorf("into %s, naming %q:\n%s", c.into, c.clusters, diff)
		}
	}
}

func TestRolloutBlocker(t *testing.T) {
	rolledOut := appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 2, UpdatedReplicas: 2, AvailableReplicas: 2}
	container := func(status corev1.ContainerStatus) corev1.PodStatus {
		return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{status}}
	}
	for want, c := range map[string]struct {
		deployment appsv1.DeploymentStatus
		pod        corev1.PodStatus
	}{
		"":       {deployment: rolledOut},
		"2 of 2": {deployment: appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 2, UpdatedReplicas: 2, AvailableReplicas: 2}},
		"exceeded quota": {deployment: appsv1.DeploymentStatus{
			Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentReplicaFailure, Message: "exceeded quota"}},
		}},
		"no nodes": {pod: corev1.PodStatus{
			Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "no nodes"}},
		}},
		"ErrImagePull: denied": {pod: container(corev1.ContainerStatus{
			State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "denied"}},
		})},
		"exited with 2: unknown flag": {pod: container(corev1.ContainerStatus{
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 2, Message: "unknown flag\n"}},
		})},
	} {
		deployment := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(2))}, Status: c.deployment}
		deployment.Generation = 2
		if got := rolloutBlocker(deployment, []corev1.Pod{{Status: c.pod}}); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
