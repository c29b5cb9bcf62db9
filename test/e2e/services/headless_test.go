package services_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func headlessService(namespace, name, app, ports string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: %s}, spec: {clusterIP: None, selector: {app: %s}, ports: [%s]}}\n", namespace, name, app, ports)
}

const webPort = "{name: web, port: 80, targetPort: web}"

// headlessServices include one with no ports of its own, and a StatefulSet's, whose pod is in east.
func headlessServices() string {
	return headlessService("shop", "peers", "every", "") + headlessService("shop", "ring", "ring", webPort) +
		headlessService("data", "db-pod", "db", webPort) + headlessService("pay", "near-pod", "near", webPort) + headlessService("pay", "far-pod", "far", webPort) +
		"---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: shop, name: ring}, spec: {serviceName: ring, selector: {matchLabels: {app: ring}}," +
		" template: {metadata: {labels: {app: ring}}, spec: " + server("$HOSTNAME", in("east")) + "}}}\n"
}

// addresses is a script that prints those of a name.
func addresses(name string) string {
	return "nslookup -type=a " + name + ".svc.cluster.local. | awk '/^Address: /{print $2}'"
}

// getEach is a script that calls each address of a name.
func getEach(name string) string {
	return "for a in $(" + addresses(name) + "); do timeout 5 wget -qO- http://$a:8080/ || echo failed; done"
}

func (w *tunnels) headless(t *testing.T) {
	for _, from := range []shell{w.atHome, w.inEast, w.inWest} {
		from.prints(t, getEach("peers.shop"), "east", "home", "west")
	}
	w.prefixed.prints(t, get("db-pod.data:8080", 1), "db")
	w.frontOne.prints(t, strings.ReplaceAll(getEach("pair.batch"), "cluster.local", "front.example"), "one", "two")
}

func (w *tunnels) headlessPolicies(t *testing.T) {
	for _, from := range []shell{w.atHome, w.inEast, w.inWest} {
		from.prints(t, get("near-pod.pay:8080", 1)+"; "+get("far-pod.pay:8080", 1), "far", "near")
	}
	for _, from := range []shell{{w.home, "office", "desk"}, {w.east, "shop", "east2"}, {w.west, "shop", "west2"}} {
		from.refused(t, "near-pod.pay:8080")
		from.refused(t, "far-pod.pay:8080")
	}
}

func (w *tunnels) restart(t *testing.T) {
	before := map[shell]string{}
	for _, from := range []shell{w.atHome, w.inWest} {
		from.prints(t, get("ring-0.ring:8080", 1), "ring-0")
		before[from] = strings.TrimSpace(from.run(t, addresses("ring-0.ring.shop")).OK(t))
	}
	// The name goes while the pod is not ready, and its address still leads to it.
	shell{w.east, "shop", "ring-0"}.run(t, "rm /tmp/ready").OK(t)
	for from, address := range before {
		from.prints(t, resolves("ring-0.ring"), "no")
		from.prints(t, get(address+":8080", 1), "ring-0")
	}
	w.home.Delete(t, "shop", "pod", "ring-0")
	for from, address := range before {
		from.prints(t, addresses("ring-0.ring.shop")+"; "+get("ring-0.ring:8080", 1), address, "ring-0")
	}
	w.home.Delete(t, "shop", "service", "ring")
	awaitAddresses(t, w.home, "home-to-east", "shop", "ring", 0)
	awaitAddresses(t, w.west, "home-to-west", "shop", "ring", 0)
}

// leftAddresses go when their pod, or their namespace, has left.
func (w *tunnels) leftAddresses(t *testing.T) {
	Create(t, w.home, headlessService("shop", "brief", "brief", webPort)+pod("shop", "brief", "brief", in("west")))
	awaitAddresses(t, w.home, "home-to-west", "shop", "brief", 1)
	awaitAddresses(t, w.east, "home-to-east", "shop", "brief", 1)
	w.home.Delete(t, "shop", "pod", "brief")
	awaitAddresses(t, w.home, "home-to-west", "shop", "brief", 0)
	awaitAddresses(t, w.east, "home-to-east", "shop", "brief", 0)

	for _, c := range []*lab.Cluster{w.home, w.east} {
		Create(t, c, "{apiVersion: v1, kind: Service, metadata: {namespace: kube-exclave-home-to-east, name: left, annotations: {exclave.dev/pod: db-0},"+
			" labels: {exclave.dev/link: home-to-east, exclave.dev/namespace: former, exclave.dev/service: db}}, spec: {ports: [{port: 80}]}}")
		awaitAddresses(t, c, "home-to-east", "former", "db", 0)
	}
}

func awaitAddresses(t *testing.T, c *lab.Cluster, link, namespace, service string, want int) {
	t.Helper()
	lab.Eventually(t, fmt.Sprintf("%d addresses for %s in %s", want, service, c.Name), func() error {
		var list corev1.ServiceList
		err := c.Client.List(t.Context(), &list, client.InNamespace("kube-exclave-"+link), client.MatchingLabels{"exclave.dev/namespace": namespace, "exclave.dev/service": service})
		if err != nil {
			return err
		}
		return Want(len(list.Items) == want, "there are %d", len(list.Items))
	})
}
