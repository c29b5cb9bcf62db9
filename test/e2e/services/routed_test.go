package services_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// udpServer is a DNS server, with its Service, that gives one address for every name.
func udpServer(name, labels, address string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: %[1]s}, data: {Corefile: ".:5300 {\n template IN A {\n answer \"{{ .Name }} 60 IN A %[3]s\"\n }\n}\n"}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: %[1]s}, spec: {selector: {app: %[1]s}, ports: [{port: 53, targetPort: 5300, protocol: UDP}]}}
---
{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: %[1]s, labels: {app: %[1]s, %[2]s}}, spec: {volumes: [{name: config, configMap: {name: %[1]s}}],
  containers: [{name: main, image: "lab.local/coredns:1", command: [/coredns, -conf, /config/Corefile], volumeMounts: [{name: config, mountPath: /config}]}]}}
`, name, labels, address)
}

func TestRouted(t *testing.T) {
	l := lab.Up(t, lab.Options{Clusters: lab.Named("home", "east")})
	home, east := l.Cluster("home"), l.Cluster("east")
	home.EnforceNetworkPolicies(t)
	east.EnforceNetworkPolicies(t)
	must.Succeed(t, home.CreateNamespace(t.Context(), "watch"))
	Apply(t, l, t.TempDir(),
		Document("Fleet", "test", "image: "+lab.ExclaveImage),
		Document("Cluster", "home", "podCIDRs: [10.201.0.0/24]"), Document("Cluster", "east", "podCIDRs: [10.202.0.0/24]"),
		Document("Peering", "east", "home: home, hosts: {names: [east]}, network: Routed, agent: {runIn: Host, replicas: 1}"),
		Document("OffloadPolicy", "shop", "home: home, namespaces: [shop], placement: HostsOnly, namespaceMapping: Prefixed, "+notStaying))
	root := t.TempDir()
	program, err := os.ReadFile(lab.Tool(t, "coredns"))
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(filepath.Join(root, "coredns"), program, 0o755))
	l.LoadImage(t, "lab.local/coredns:1", root)
	Await(t, home, "", "exclave-east", NodeReady)
	AwaitSteering(t, home, "shop")

	set := func(name, labels string) string {
		return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: shop, name: %[1]s}, spec: {serviceName: db, selector: {matchLabels: {set: %[1]s}},"+
			" template: {metadata: {labels: {app: db, set: %[1]s, %[2]s}}, spec: %[3]s}}}\n", name, labels, server("$HOSTNAME", ""))
	}
	Create(t, home, service("shop", "db", "clusterIP: None,")+set("near", "stay: home")+set("far", "")+udpServer("udp-near", "stay: home", "192.0.2.1")+udpServer("udp-far", "", "192.0.2.2")+`---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: every}, spec: {type: NodePort, selector: {app: db}, ports: [{port: 80, targetPort: web}]}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: close}, spec: {trafficDistribution: PreferClose, selector: {app: db}, ports: [{port: 80, targetPort: web}]}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: only-home}, spec: {trafficDistribution: PreferClose, selector: {set: near}, ports: [{port: 80, targetPort: web}]}}`)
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
	t.Run("calls go straight to pods", calls)
	t.Run("unless a policy refuses them", func(t *testing.T) { routedPolicies(t, atHome, inEast) })
	if copied := Await(t, east, "home-shop", "every", Exists[corev1.Service]); copied.Spec.Type != corev1.ServiceTypeClusterIP {
		t.Errorf("the host has a Service of type %s", copied.Spec.Type)
	}

	east.Kubectl(t, "-n", "exclave-system", "scale", "deployment", "exclave-agent", "--replicas=0").OK(t)
	east.Kubectl(t, "-n", "exclave-system", "delete", "pods", "--all").OK(t)
	t.Run("and need no agent, even after the relay's restart", calls)
}
