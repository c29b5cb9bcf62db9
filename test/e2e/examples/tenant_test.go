package examples

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

type tenants struct {
	*example
	shared *lab.Cluster
	// other gives each team its neighbour.
	other map[string]string
}

func TestTenant(t *testing.T) {
	l := lab.Up(t, lab.Options{Unrouted: true, Clusters: []lab.Spec{
		{Name: "team-a", NoNode: true, NoScheduler: true}, {Name: "shared"}, {Name: "team-b", NoNode: true, NoScheduler: true},
	}})
	e := tenants{example: publish(t, l, "tenant"), shared: l.Cluster("shared"), other: map[string]string{"team-a": "team-b", "team-b": "team-a"}}
	e.shared.EnforceNetworkPolicies(t)
	e.follow(t, "Install")
	e.awaitReady(t, e.Git.Head(t), "team-a", "team-b", "shared")

	t.Run("one Service name leads each to its own", func(t *testing.T) { e.follow(t, "One name, two Services") })
	t.Run("neither reads the other's objects", e.objects)
	t.Run("policies keep their pods apart", e.policies)
	t.Run("both see the real nodes", e.nodes)
}

func (e tenants) nodes(t *testing.T) {
	see := func(want string) {
		t.Helper()
		for _, cluster := range []string{"shared", "team-a", "team-b"} {
			e.awaitOutput(t, cluster, want, "get", "nodes", "-o", "jsonpath={range .items[*]}{.metadata.name}:{.metadata.labels.disk} {end}")
		}
	}
	e.shared.Kubectl(t, "label", "node", "shared-1", "disk=ssd").OK(t)
	e.shared.Apply(t, "{apiVersion: v1, kind: Node, metadata: {name: shared-2, labels: {disk: tape}}}")
	see("shared-1:ssd shared-2:tape")
	e.shared.Delete(t, "", "node", "shared-2")
	see("shared-1:ssd")
}

func (e tenants) objects(t *testing.T) {
	e.follow(t, "What keeps them apart")
	for team, other := range e.other {
		home := e.Cluster(team)
		e.awaitOutput(t, team, "This is "+team+".", "get", "secrets", "--all-namespaces", "--field-selector=metadata.name=site",
			"-o", `go-template={{range .items}}{{index .data "index.html" | base64decode}}{{end}}`)
		e.awaitOutput(t, team, "web", "get", "pods", "--all-namespaces", "-o", "jsonpath={.items[*].metadata.namespace}")

		token := "--token=" + home.Kubectl(t, "-n", "web", "exec", "deploy/web", "--", "cat", "/var/run/secrets/kubernetes.io/serviceaccount/token").OK(t)
		e.awaitOutput(t, team, "system:serviceaccount:web:default", token, "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}")
		for _, elsewhere := range []string{other, "shared"} {
			if got := e.Cluster(elsewhere).Kubectl(t, token, "get", "--raw", "/api/v1/secrets"); !strings.Contains(got.Stderr, "Unauthorized") {
				t.Errorf("%s answers a pod of %s with status %d: %s", elsewhere, team, got.Code, got.Stderr)
			}
		}

		asLink := "--as=system:serviceaccount:exclave-system:exclave-link-" + team + "-to-shared"
		const kinds = "secrets,configmaps,services,persistentvolumeclaims"
		e.shared.Kubectl(t, asLink, "-n", team+"-web", "get", kinds).OK(t)
		if got := e.shared.Kubectl(t, asLink, "-n", other+"-web", "get", kinds); strings.Count(got.Stderr, "(Forbidden)") != 4 {
			t.Errorf("%s's link looks into %s: %s", team, other, got)
		}
	}
}

func (e tenants) policies(t *testing.T) {
	for team, other := range e.other {
		call := func(pod corev1.Pod) lab.Result {
			address := "http://" + pod.Status.PodIP + ":8080/"
			return e.shared.Kubectl(t, "-n", team+"-web", "exec", e.web(t, team).Name, "--", "timeout", "5", "wget", "-qO-", address)
		}
		if got := call(e.web(t, team)); !strings.Contains(got.Stdout, team) {
			t.Errorf("%s cannot call its own pod: %s", team, got)
		}
		if got := call(e.web(t, other)); !strings.Contains(got.Stderr, "Connection refused") {
			t.Errorf("%s calls the pod of %s: %s", team, other, got)
		}
	}
}

func (e tenants) web(t *testing.T, team string) corev1.Pod {
	return tenantGet[corev1.PodList](t, e.shared, "-n", team+"-web", "pods", "-l", "app=web").Items[0]
}

func tenantGet[T any](t *testing.T, c *lab.Cluster, args ...string) (object T) {
	t.Helper()
	must.Succeed(t, json.Unmarshal([]byte(c.Kubectl(t, append([]string{"get", "-o", "json"}, args...)...).OK(t)), &object))
	return object
}
