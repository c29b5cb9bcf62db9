// Package upgrade_test takes a running fleet from the released version to this one.
package upgrade_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

const releasedImage = "lab.local/exclave:released"

// workloads are a Deployment behind a Service, and a bare pod that nothing would replace.
const workloads = `
{apiVersion: v1, kind: Secret, metadata: {namespace: %[1]s, name: page}, stringData: {index.html: served}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: %[1]s, name: web}, spec: {selector: {app: web}, ports: [{port: 8080}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: %[1]s, name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: "%[2]s", command: [httpd, -f, -p, "8080", -h, /www], volumeMounts: [{name: page, mountPath: /www}]}]
      volumes: [{name: page, secret: {secretName: page}}]
---
{apiVersion: v1, kind: Pod, metadata: {namespace: %[1]s, name: bare}, spec: {restartPolicy: Never, containers: [{name: main, image: "%[2]s"}]}}
`

// offloaded is a namespace that runs over one link.
type offloaded struct {
	home, host      *lab.Cluster
	namespace, node string
}

func TestTheReleasedVersionUpgradesWithItsPodsUndisturbed(t *testing.T) {
	released := lab.Released(t, lab.ReleasedCommit)
	l := lab.Up(t, lab.Options{Clusters: append(lab.Named("hq", "east"), lab.Spec{Name: "front", NoNode: true}), Unrouted: true, KubectlImage: true})
	l.LoadBinary(t, releasedImage, released)
	hq, east, dir := l.Cluster("hq"), l.Cluster("east"), t.TempDir()
	links := []offloaded{{hq, east, "shop", "exclave-east"}, {east, hq, "batch", "hq-1.hq"}}
	declare := func(image string) {
		must.Succeed(t, os.MkdirAll(filepath.Join(dir, "clusters"), 0o755))
		must.Succeed(t, os.WriteFile(filepath.Join(dir, "clusters", "fleet.yaml"), []byte(
			Document("Fleet", "upgraded", "image: "+image)+Document("Cluster", "hq", "address: "+hq.Address)+Document("Cluster", "east", "")+
				// A second home makes east keep its homes apart.
				Document("Cluster", "front", "runsPods: false")+
				Document("Peering", "rival", "home: front, hosts: {names: [east]}, agent: {runIn: Cluster, cluster: hq}")+
				Document("Peering", "out", "home: hq, hosts: {names: [east]}")+
				Document("OffloadPolicy", "shop", "home: hq, namespaces: [shop], placement: HostsOnly")+
				Document("Peering", "back", "home: east, hosts: {names: [hq]}, nodes: {mode: PerNode, selector: {names: [hq-1]}}, agent: {runIn: Host, replicas: 1}")+
				Document("OffloadPolicy", "batch", "home: east, namespaces: [batch], placement: HostsOnly")), 0o600))
	}

	declare(releasedImage)
	lab.Run(t, l.Command(released, "apply", dir)).OK(t)
	for _, o := range links {
		AwaitSteering(t, o.home, o.namespace)
		Create(t, o.home, fmt.Sprintf(workloads, o.namespace, lab.KubectlImage))
	}
	before := map[string]string{}
	for _, o := range links {
		o.awaitCalls(t, "bare")
		before[o.namespace] = o.identities(t)
	}

	isolation := func() string {
		return east.Kubectl(t, "-n", "shop", "get", "networkpolicy", "exclave-isolation", "-o", "jsonpath={.metadata.uid}").OK(t)
	}
	rendered := isolation()

	declare(lab.ExclaveImage)
	l.Exclave(t, "apply", dir, "--timeout="+(2*lab.Patience(t)).String()).OK(t)
	for _, c := range l.Clusters {
		lab.Eventually(t, "the released pods to leave "+c.Name, func() error {
			pods := c.Kubectl(t, "-n", "exclave-system", "get", "pods", "-o", "custom-columns=NAME:.metadata.name,IMAGE:.spec.containers[*].image").OK(t)
			return Want(!strings.Contains(pods, releasedImage), "%s", pods)
		})
	}
	for _, o := range links {
		o.awaitCalls(t, "bare")
		Await(t, o.home, "", o.node, func(node *corev1.Node) error { return Want(node.Spec.ProviderID != "", "it has no providerID") })
		Create(t, o.home, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: later, labels: {later: "true"}},
  spec: {containers: [{name: main, image: %q}]}}`, o.namespace, lab.KubectlImage))
	}
	for _, o := range links {
		o.awaitCalls(t, "later")
	}
	lab.Eventually(t, "status", func() error { return l.Exclave(t, "status", dir).Err() })
	l.Exclave(t, "diff", dir).OK(t)
	for _, o := range links {
		if after := o.identities(t); after != before[o.namespace] {
			t.Errorf("before the upgrade:\n%safter it:\n%s", before[o.namespace], after)
		}
	}

	if isolation() != rendered {
		t.Error("exclave-isolation was deleted, and made again")
	}
	// What it allows would add to this policy, so the agent must take it away.
	hq.Apply(t, "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {namespace: shop, name: deny-all}, spec: {podSelector: {}, policyTypes: [Ingress]}}")
	AwaitGone(t, east, &networkingv1.NetworkPolicy{}, "shop", "exclave-isolation")
}

// awaitCalls waits until exec at home reaches a pod, and the pod its Service and the home's API server.
func (o offloaded) awaitCalls(t *testing.T, pod string) {
	t.Helper()
	lab.Eventually(t, "the calls of "+o.namespace+"/"+pod, func() error {
		got := o.home.Kubectl(t, "-n", o.namespace, "exec", pod, "--", "sh", "-c", "timeout 5 wget -qO- web:8080 && timeout 10 kubectl auth whoami")
		return Want(strings.HasPrefix(got.Stdout, "served") && strings.Contains(got.Stdout, "system:serviceaccount:"+o.namespace+":default"), "%s", got)
	})
}

// identities lists what would change if the node or a pod were made anew, or a container restarted.
func (o offloaded) identities(t *testing.T) string {
	const columns = "custom-columns=NAME:.metadata.name,UID:.metadata.uid,DELETED:.metadata.deletionTimestamp,PHASE:.status.phase,STATE:.status.containerStatuses[*].state"
	pods := func(c *lab.Cluster) string {
		return c.Kubectl(t, "-n", o.namespace, "get", "pods", "-l", "!later", "-o", columns).OK(t)
	}
	var atHome string
	lab.Eventually(t, "every pod's status to come home", func() error {
		atHome = pods(o.home)
		return Want(strings.Count(atHome, "map[running:") == 2, "%s", atHome)
	})
	return o.home.Kubectl(t, "get", "node", o.node, "-o", `jsonpath={.metadata.uid}{"\n"}`).OK(t) + atHome + pods(o.host)
}
