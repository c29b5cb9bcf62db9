package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func TestHomesWithNoNodes(t *testing.T) {
	l := lab.Up(t, lab.Options{Clusters: []lab.Spec{
		{Name: "team-a", NoNode: true, NoScheduler: true}, {Name: "shared"},
		{Name: "front", NoNode: true}, {Name: "tools"}, {Name: "workers"},
	}})
	t.Run("tenant has no scheduler", func(t *testing.T) {
		t.Parallel()
		applyExample(t, l, "tenant", l.Cluster("shared"))
		runJob(t, l.Cluster("team-a"), l.Cluster("shared"), "web", "shared-1", "team-a-web")
	})
	t.Run("podless has its agent in a third cluster", func(t *testing.T) {
		t.Parallel()
		applyExample(t, l, "podless", l.Cluster("tools"))
		runJob(t, l.Cluster("front"), l.Cluster("workers"), "batch", "exclave-workers", "batch")
	})
}

// applyExample gives the example the address that its agent's cluster has in this lab.
func applyExample(t *testing.T, l *lab.Lab, example string, runsAgent *lab.Cluster) {
	fleet, err := os.ReadFile(filepath.Join(lab.Root(t), "examples", example, "clusters", "fleet.yaml"))
	Must(t, err)
	Apply(t, l, t.TempDir(), strings.ReplaceAll(string(fleet), "198.18.0.2", runsAgent.Address))
}

func runJob(t *testing.T, home, host *lab.Cluster, namespace, node, hostNamespace string) {
	Must(t, home.CreateNamespace(t.Context(), namespace))
	Await(t, home, "", node, NodeReady)

	Create(t, home, "---\n{apiVersion: v1, kind: Secret, metadata: {namespace: "+namespace+", name: password}, stringData: {PASSWORD: sesame}}\n"+
		job(namespace, "hello", "containers: ["+container("main", "echo -n $PASSWORD $NODE > /dev/termination-log",
			"envFrom: [{secretRef: {name: password}}], env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]")+"]"))
	Await(t, home, namespace, "hello", succeeded)
	pod := Pods(t, home, namespace, "job-name=hello")[0]
	if said := pod.Status.ContainerStatuses[0].State.Terminated.Message; pod.Spec.NodeName != node || said != "sesame "+node {
		t.Errorf("it ran on %s, and said %q", pod.Spec.NodeName, said)
	}
	Await(t, host, hostNamespace, pod.Name, Phase(corev1.PodSucceeded))
	home.Kubectl(t, "-n", namespace, "delete", "job", "hello").OK(t)
	awaitNothingLeft(t, host, hostNamespace)
}
