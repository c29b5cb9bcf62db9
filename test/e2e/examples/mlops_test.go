package examples

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
)

type mlops struct{ *example }

func TestMLOps(t *testing.T) {
	l := lab.Up(t, lab.Options{Clusters: lab.Named("control", "gpu-east", "gpu-west"), SamePods: true, KubectlImage: true})
	e, west := mlops{publish(t, l, "mlops")}, l.Cluster("gpu-west")
	e.follow(t, "Install")
	e.awaitReady(t, e.Git.Head(t), "control", "gpu-east", "gpu-west")
	e.awaitOutput(t, "control", "exclave.dev/virtual exclave.dev/virtual", "get", "nodes", "-l", "type=virtual-kubelet", "-o", "jsonpath={.items[*].spec.taints[*].key}")
	controllers := e.controllers(t)
	if strings.Count(controllers, " control-1 0 Running\n") != 2 {
		t.Fatalf("want two controllers that run at home, got:\n%s", controllers)
	}

	e.follow(t, "Train")
	hosts := []string{e.awaitResults(t, "houses", 2), e.awaitResults(t, "rainfall", 2)}
	if slices.Sort(hosts); !slices.Equal(hosts, []string{"gpu-east", "gpu-west"}) {
		t.Errorf("the two jobs ran in %v", hosts)
	}

	// One of these two is in gpu-west when it is cut.
	e.submit(t, 1, 6, "caught-a", "caught-b")
	const unfinished = "--field-selector=status.phase=Running"
	e.awaitOutput(t, "gpu-west", "pod/caught-...", "-n", "pipelines", "get", "pods", unfinished, "-o", "name")
	west.Cut(t)
	caught := west.Kubectl(t, "-n", "pipelines", "get", "pods", unfinished, "-o", "jsonpath={.items[0].metadata.labels.job-name}").OK(t)
	commit := e.edit(t, "clusters/offloading.yaml", "cpu: 64", "cpu: 96")
	e.awaitReady(t, commit, "control", "gpu-east")
	e.follow(t, "Lose a cluster")
	e.submit(t, 2, 0, "late-a", "late-b")
	for _, workflow := range []string{"late-a", "late-b"} {
		if host := e.awaitResults(t, workflow, 2); host != "gpu-east" {
			t.Errorf("%s ran in %s during the cut", workflow, host)
		}
	}
	if early := e.results(t, caught); len(early) > 0 {
		t.Errorf("%s reported through the cut: %v", caught, early)
	}

	west.Heal(t)
	if host := e.awaitResults(t, caught, 1); host != "gpu-west" {
		t.Errorf("%s was run again in %s", caught, host)
	}
	e.awaitReady(t, commit, "gpu-west")
	if now := e.controllers(t); now != controllers {
		t.Errorf("the controllers were:\n%sand are:\n%s", controllers, now)
	}
}

// controllers has a line for each of the controller's pods, which changes if that stops.
func (e mlops) controllers(t *testing.T) string {
	t.Helper()
	return e.Cluster("control").Kubectl(t, "-n", "pipelines", "get", "pods", "-l", "app=controller", "-o",
		`jsonpath={range .items[*]}{.metadata.uid} {.spec.nodeName} {.status.containerStatuses[0].restartCount} {.status.phase}{"\n"}{end}`).OK(t)
}

func (e mlops) submit(t *testing.T, steps, seconds int, workflows ...string) {
	t.Helper()
	var documents strings.Builder
	for _, name := range workflows {
		fmt.Fprintf(&documents, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: pipelines, labels: {kind: workflow}}, data: {steps: '%d', seconds: '%d'}}\n", name, steps, seconds)
	}
	e.Cluster("control").Apply(t, documents.String())
}

// results returns the node that each step of a workflow has reported from.
func (e mlops) results(t *testing.T, workflow string) []string {
	t.Helper()
	return strings.Fields(e.Cluster("control").Kubectl(t, "-n", "pipelines", "get", "configmaps", "-l", "workflow="+workflow, "-o", "jsonpath={.items[*].data.node}").OK(t))
}

// awaitResults waits for a workflow to end, and returns the one cluster in which all its steps ran, once each.
func (e mlops) awaitResults(t *testing.T, workflow string, steps int) (host string) {
	t.Helper()
	e.awaitOutput(t, "control", fmt.Sprint(steps), "-n", "pipelines", "get", "job", workflow, "-o", "jsonpath={.status.succeeded}{.status.failed}")
	nodes := e.results(t, workflow)
	if len(nodes) != steps || len(slices.Compact(slices.Clone(nodes))) != 1 {
		t.Fatalf("want %d results of %s from one node, got them from %v", steps, workflow, nodes)
	}
	host = strings.TrimPrefix(nodes[0], "exclave-")
	e.awaitOutput(t, host, strings.Repeat(host+"-1 ", steps), "-n", "pipelines", "get", "pods", "-l", "job-name="+workflow, "-o", "jsonpath={.items[*].spec.nodeName}")
	e.logf(t, "%s ran in %s", workflow, host)
	return host
}
