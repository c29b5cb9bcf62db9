// Package page_test drives the web page of the built command in headless Chromium, against real API servers.
package page_test

import (
	"context"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/podtest"
)

// world is the fleet of testdata/fleet, with a reconciler, an agent, the page and a browser.
type world struct {
	// These are in waves 0, 1 and 2, and hq borrows from east.
	hq, east, west *lab.Cluster
	git            *gitserver.Server

	ui      *lab.Process
	url     *url.URL
	browser context.Context
	// stopped is true once the page's server is meant to be gone.
	stopped atomic.Bool
}

func newWorld(t *testing.T) *world {
	chromium := findChromium(t)
	// The test stands in for the Deployment controller, so that a rollout moves when it says.
	flags := []string{"--controllers=serviceaccount,root-ca-cert-publisher,nodelifecycle"}
	l := lab.Start(t, lab.Options{Clusters: []lab.Spec{
		{Name: "hq", Controllers: true, Scheduler: true, ControllerFlags: flags},
		{Name: "east", Controllers: true, Scheduler: true, ControllerFlags: flags},
		{Name: "west", Proxied: true},
	}})
	w := &world{hq: l.Cluster("hq"), east: l.Cluster("east"), west: l.Cluster("west"), git: gitserver.Start(t, gitserver.Options{})}
	w.east.AddStandIn(t, lab.StandIn{Name: "stand-in", ReportPods: true})
	w.git.Commit(t, gitserver.ReadFiles(t, "testdata/fleet"))

	w.ui = l.StartExclave(t, "ui", w.git.URL, "--interval=200ms")
	l.StartExclave(t, "reconcile", w.git.URL, "--interval=200ms")
	l.StartExclave(t, "agent", w.git.URL, "--peering=capacity", "--address=127.0.0.1", "--webhook-port=0")
	w.browser = startBrowser(t, chromium)

	w.ui.AwaitLog(t, "\n")
	firstLine, _, _ := strings.Cut(w.ui.Log(), "\n")
	var err error
	w.url, err = url.Parse(firstLine)
	must.Succeed(t, err)
	return w
}

// report gives a Deployment its status, once it exists.
func report(t *testing.T, c *lab.Cluster, namespace, name string, status appsv1.DeploymentStatus) {
	t.Helper()
	podtest.Await(t, c, namespace, name, func(deployment *appsv1.Deployment) error {
		deployment.Status = status
		deployment.Status.ObservedGeneration = deployment.Generation
		return c.Client.Status().Update(t.Context(), deployment)
	})
}

func available() appsv1.DeploymentStatus {
	return appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1, Conditions: []appsv1.DeploymentCondition{
		{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
		{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
	}}
}

func overdue() appsv1.DeploymentStatus {
	return appsv1.DeploymentStatus{Conditions: []appsv1.DeploymentCondition{
		{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse, Reason: "ProgressDeadlineExceeded"},
	}}
}
