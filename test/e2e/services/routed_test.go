package services_test

import (
	"fmt"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func TestRouted(t *testing.T) {
	l := lab.Up(t, lab.Options{Clusters: lab.Named("home", "east")})
	home, east := l.Cluster("home"), l.Cluster("east")
	home.EnforceNetworkPolicies(t)
	east.EnforceNetworkPolicies(t)
	must.Succeed(t, home.CreateNamespace(t.Context(), "watch"))
	var loading sync.WaitGroup
	defer loading.Wait()
	loading.Go(func() { loadPrograms(t, l, "coredns") })
	Apply(t, l, t.TempDir(),
		Document("Fleet", "test", "image: "+lab.ExclaveImage),
		Document("Cluster", "home", "podCIDRs: [10.201.0.0/24]"), Document("Cluster", "east", "podCIDRs: [10.202.0.0/24]"),
		Document("Peering", "east", "home: home, hosts: {names: [east]}, network: Routed, agent: {runIn: Host, replicas: 1}"),
		Document("OffloadPolicy", "shop", "home: home, namespaces: [shop], placement: HostsOnly, namespaceMapping: Prefixed, "+notStaying))
	loading.Wait()
	Await(t, home, "", "exclave-east", NodeReady)
	AwaitSteering(t, home, "shop")

	set := func(name, labels string) string {
		return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: shop, name: %[1]s}, spec: {serviceName: db, selector: {matchLabels: {set: %[1]s}},"+
			" template: {metadata: {labels: {app: db, set: %[1]s, %[2]s}}, spec: %[3]s}}}\n", name, labels, server("$HOSTNAME", ""))
	}
	Create(t, home, service("shop", "db", "clusterIP: None,")+set("near", "stay: home")+set("far", "")+udpServer("udp-near", "stay: home", "", "192.0.2.1")+udpServer("udp-far", "", "", "192.0.2.2")+`---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: every}, spec: {type: NodePort, selector: {app: db}, ports: [{port: 80, targetPort: web}]}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: close}, spec: {trafficDistribution: PreferClose, selector: {app: db}, ports: [{port: 80, targetPort: web}]}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: only-home}, spec: {trafficDistribution: PreferClose, selector: {set: near}, ports: [{port: 80, targetPort: web}]}}`)
	Create(t, home, gated(in("east"))+outside("set: far"))
	Create(t, home, pod("watch", "probe", "probe", "")+pod("watch", "stranger", "stranger", ""))
	// DNS remembers for a while that a name was missing.
	Await(t, home, "shop", "near-0", Ready)
	Await(t, home, "shop", "far-0", Ready)

	atHome, inEast := shell{home, "shop", "near-0"}, shell{east, "home-shop", "far-0"}
	calls := func(t *testing.T) {
		for _, from := range []shell{atHome, inEast} {
			from.prints(t, get("every", 15), "far-0", "near-0")
			from.prints(t, get("far-0.db.shop.svc.cluster.local:8080", 1)+"; "+get("near-0.db:8080", 1), "far-0", "near-0")
			from.prints(t, "for s in udp-near udp-far; do nslookup -type=a some.test. $s; done | grep -o '192.0.2.*'", "192.0.2.1", "192.0.2.2")
		}
		inEast.prints(t, get("close", 15), "far-0")
		inEast.prints(t, get("only-home", 1), "near-0")
	}
	parallel(t, "as on a real node", map[string]func(*testing.T){
		"calls go straight to pods": calls,
		"readiness gates count":     func(t *testing.T) { readinessGate(t, home, inEast) },
		"calls come from outside":   func(t *testing.T) { answersOutside(t, l, home, "far-0") },
		"pods are listed, and proxied to": func(t *testing.T) {
			listsPods(t, home, "every", "far-0", "near-0")
			lab.Eventually(t, "the API server's proxy", func() error {
				result := home.Kubectl(t, "get", "--raw", "/api/v1/namespaces/shop/services/outside:web/proxy/")
				return Want(result.Stdout == "far-0\n", "%s", result)
			})
		},
		"SRV records name every pod": func(t *testing.T) {
			for _, from := range []shell{atHome, inEast} {
				from.prints(t, "nslookup -type=srv _web._tcp.db.shop.svc.cluster.local. | grep -o '8080 .*'", "8080", "far-0.db.shop.svc.cluster.local", "near-0.db.shop.svc.cluster.local")
			}
		},
	})
	t.Run("unless a policy refuses them", func(t *testing.T) { routedPolicies(t, l, atHome, inEast) })
	if copied := Await(t, east, "home-shop", "every", Exists[corev1.Service]); copied.Spec.Type != corev1.ServiceTypeClusterIP {
		t.Errorf("the host has a Service of type %s", copied.Spec.Type)
	}

	east.Kubectl(t, "-n", "exclave-system", "scale", "deployment", "exclave-agent", "--replicas=0").OK(t)
	east.Delete(t, "exclave-system", "pods", "--all")
	t.Run("and need no agent, even after the relay's restart", calls)
}
