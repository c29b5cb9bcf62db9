package examples

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// app runs kubectl in a datacentre, against its own member of the control plane.
func (s stretch) app(t *testing.T, dc *lab.Cluster, args ...string) lab.Result {
	t.Helper()
	flags := []string{"--kubeconfig=" + s.appKubeconfig, "--context=app", "--server=https://" + dc.Address + ":30064", "--request-timeout=5s", "-n", "shop"}
	return lab.Run(t, dc.Command(s.kubectl, append(flags, args...)...))
}

// awaitCalm waits until every member answers, no node is in trouble, and the shop's pods are all Ready.
func (s stretch) awaitCalm(t *testing.T) {
	t.Helper()
	for _, dc := range s.Clusters {
		lab.Eventually(t, "the member in "+dc.Name, func() error { return s.app(t, dc, "get", "--raw=/readyz").Err() })
	}
	lab.Eventually(t, "three Ready nodes and eight Ready pods", func() error {
		got := s.app(t, s.Clusters[0], "get", "nodes,pods", "--selector=!job-name", "-o",
			`jsonpath={range .items[*]}{.metadata.name} {.status.conditions[?(@.type=="Ready")].status} {.metadata.deletionTimestamp}`+
				`{.spec.taints[?(@.key!="exclave.dev/virtual")].key};{end}`)
		return Want(strings.Count(got.Stdout, ";") == 11 && strings.Count(got.Stdout, " True ;") == 11, "%s", got)
	})
	s.logf(t, "all is calm")
}

// running names each run of a container in the datacentres, in a pod that is not being deleted. It leaves
// out the controller managers and schedulers, which exit by design when they lose their Lease.
func (s stretch) running(t *testing.T) []string {
	t.Helper()
	var runs []string
	for _, dc := range s.Clusters {
		got := dc.Kubectl(t, "get", "pods", "--all-namespaces", "-o", "json")
		var pods corev1.PodList
		must.Succeed(t, errors.Join(got.Err(), json.Unmarshal([]byte(got.Stdout), &pods)))
		for _, pod := range pods.Items {
			for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				if c.State.Running != nil && pod.DeletionTimestamp == nil && c.Name != "controller-manager" && c.Name != "scheduler" {
					runs = append(runs, fmt.Sprintf("%s in %s/%s of %s (%s)", c.Name, pod.Namespace, pod.Name, dc.Name, c.ContainerID))
				}
			}
		}
	}
	return runs
}

func (s stretch) checkStillRunning(t *testing.T, before []string) {
	t.Helper()
	now := s.running(t)
	for _, run := range before {
		if !slices.Contains(now, run) {
			t.Errorf("%s has stopped", run)
		}
	}
}

func (s stretch) dumpIfFailed(t *testing.T) {
	if t.Failed() {
		for _, args := range [][]string{{"get", "nodes,pods,pvc,endpointslices,leases", "-A", "-o", "wide"}, {"get", "events", "-A"}} {
			t.Logf("cluster app: %s", s.app(t, s.Clusters[0], args...))
		}
	}
}
