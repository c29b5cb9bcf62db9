package examples

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

type mlops struct{ *example }

// TestMLOps has stand-ins in place of the charts of Argo Workflows and Volcano.
func TestMLOps(t *testing.T) {
	l := lab.Up(t, lab.Options{Clusters: lab.Named("control", "gpu-east", "gpu-west"), SamePods: true, KubectlImage: true})
	e, west := mlops{publish(t, l, "mlops",
		"chart: {repository: https://argoproj.github.io/argo-helm, name: argo-workflows, version: 0.47.5}", "path: argo",
		"chart: {repository: https://volcano-sh.github.io/helm-charts, name: volcano, version: 1.13.3}", "path: volcano",
		// There is nothing to pin then, and follow has committed the Apps.
		`git add -A && git commit -qm "Add Argo and Volcano" && git push -q origin main`, "true",
	)}, l.Cluster("gpu-west")
	e.Git.Commit(t, gitserver.ReadFiles(t, filepath.Join("testdata", "stand-ins")))
	e.follow(t, "Install")
	e.awaitOutput(t, "control", "exclave.dev/virtual exclave.dev/virtual", "get", "nodes", "-l", "type=virtual-kubelet", "-o", "jsonpath={.items[*].spec.taints[*].key}")
	controllers := e.controllers(t)
	if strings.Count(controllers, " control-1 0 Running\n") != 2 {
		t.Fatalf("want two controllers that run at home, got:\n%s", controllers)
	}

	e.follow(t, "Run workflows")
	e.awaitResults(t, "houses", 2)
	e.awaitResults(t, "rainfall", 2)

	e.submit(t, "steps: 1, seconds: 6, region: west", "caught")
	e.awaitOutput(t, "gpu-west", "pod/caught-...", "-n", "pipelines", "get", "pods", "--field-selector=status.phase=Running", "-o", "name")
	west.Cut(t)
	commit := e.edit(t, "clusters/offloading.yaml", "cpu: 64", "cpu: 96")
	e.awaitReady(t, commit, "control", "gpu-east")
	e.follow(t, "Lose a cluster")
	e.submit(t, "steps: 2", "late-a", "late-b")
	for _, workflow := range []string{"late-a", "late-b"} {
		if host := e.awaitResults(t, workflow, 2); host != "gpu-east" {
			t.Errorf("%s ran in %s during the cut", workflow, host)
		}
	}
	if early := e.results(t, "caught"); len(early) > 0 {
		t.Errorf("a step reported through the cut: %v", early)
	}

	west.Heal(t)
	e.awaitResults(t, "caught", 1)
	e.awaitReady(t, commit, "gpu-west")
	if now := e.controllers(t); now != controllers {
		t.Errorf("the controllers were:\n%sand are:\n%s", controllers, now)
	}
}

// controllers has a line for each of the controller's pods, which changes if that stops.
func (e mlops) controllers(t *testing.T) string {
	t.Helper()
	return e.Cluster("control").Kubectl(t, "-n", "argo", "get", "pods", "-l", "app=controller", "-o",
		`jsonpath={range .items[*]}{.metadata.uid} {.spec.nodeName} {.status.containerStatuses[0].restartCount} {.status.phase}{"\n"}{end}`).OK(t)
}

// submit makes Workflows with a spec that only the stand-in reads.
func (e mlops) submit(t *testing.T, spec string, workflows ...string) {
	t.Helper()
	var documents strings.Builder
	for _, name := range workflows {
		fmt.Fprintf(&documents, "---\n{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: %s, namespace: pipelines}, spec: {%s}}\n", name, spec)
	}
	e.Cluster("control").Apply(t, documents.String())
}

// results returns the node that each step of a workflow has reported from.
func (e mlops) results(t *testing.T, workflow string) []string {
	t.Helper()
	return strings.Fields(e.Cluster("control").Kubectl(t, "-n", "pipelines", "get", "workflowtaskresults", "-l", "workflows.argoproj.io/workflow="+workflow, "-o", "jsonpath={.items[*].node}").OK(t))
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
