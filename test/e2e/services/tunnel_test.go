package services_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// tunnels is a home whose agent for east runs at home, and for west in west, and a
// second home, front, that runs no pods. Every cluster has the same pod range.
type tunnels struct {
	home, east, west, front *lab.Cluster
	atHome, inEast, inWest  shell
	prefixed, frontOne      shell
	// hub is a pod of east's own.
	hub shell
}

func TestTunnel(t *testing.T) {
	l := lab.Up(t, lab.Options{Clusters: append(lab.Named("home", "east", "west"), lab.Spec{Name: "front", NoNode: true}), SamePods: true})
	w := &tunnels{home: l.Cluster("home"), east: l.Cluster("east"), west: l.Cluster("west"), front: l.Cluster("front")}
	w.atHome, w.inEast, w.inWest = shell{w.home, "shop", "home"}, shell{w.east, "shop", "east"}, shell{w.west, "shop", "west"}
	w.prefixed, w.frontOne = shell{w.east, "home-office", "clerk"}, shell{w.east, "front-batch", "one"}
	w.hub = shell{w.east, "other", "hub"}
	for _, c := range []*lab.Cluster{w.home, w.east, w.west} {
		c.EnforceNetworkPolicies(t)
	}
	var loading sync.WaitGroup
	defer loading.Wait()
	loading.Go(func() { loadPrograms(t, l, "coredns", "etcd") })
	Apply(t, l, t.TempDir(),
		Document("Fleet", "test", "image: "+lab.ExclaveImage),
		Document("Cluster", "home", "address: "+w.home.Address), Document("Cluster", "east", ""), Document("Cluster", "front", "runsPods: false, clusterDomain: front.example"),
		Document("Cluster", "west", ""),
		Document("Peering", "east", "home: home, hosts: {names: [east]}, agent: {replicas: 1}"),
		Document("Peering", "west", "home: home, hosts: {names: [west]}, agent: {runIn: Host, replicas: 1}"),
		Document("Peering", "front", "home: front, hosts: {names: [east, west]}, agent: {runIn: Cluster, cluster: home, replicas: 1}"),
		Document("OffloadPolicy", "shop", "home: home, namespaces: [shop, pay], placement: HostsOnly, "+notStaying),
		Document("OffloadPolicy", "office", "home: home, namespaces: [office], placement: HostsOnly, namespaceMapping: Prefixed, services: [{namespace: data, name: db}, {namespace: data, name: db-pod}, {namespace: shop, name: every}],"+
			" hostServices: [{namespace: other, name: hub}], apiAccess: None, "+notStaying),
		Document("OffloadPolicy", "store", "home: home, namespaces: [store], placement: HomeOrHosts, namespaceMapping: Prefixed"),
		Document("OffloadPolicy", "batch", "home: front, namespaces: [batch], placement: HostsOnly, namespaceMapping: Prefixed"))
	w.west.Apply(t, "{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: hosts-own}, spec: {ports: [{port: 80}]}}")
	Must(t, w.east.CreateNamespace(t.Context(), "other"))
	Create(t, w.east, service("other", "hub", "")+pod("other", "hub", "hub", ""))
	loading.Wait()
	for _, node := range []string{"exclave-east", "exclave-west"} {
		Await(t, w.home, "", node, NodeReady)
		Await(t, w.front, "", node, NodeReady)
	}
	AwaitSteering(t, w.home, "shop")
	AwaitSteering(t, w.home, "store")
	AwaitSteering(t, w.front, "batch")
	Create(t, w.home, service("shop", "every", "")+service("shop", "remote", "")+service("shop", "rolling", "")+service("office", "desk", "")+
		service("data", "db", "")+service("data", "private", "")+
		pod("shop", "home", "every", "")+pod("shop", "east", "every", in("east"))+pod("shop", "west", "every", in("west"))+
		pod("shop", "east2", "remote", in("east"))+pod("shop", "west2", "remote", in("west"))+rolling("v1")+
		pod("office", "clerk", "none", in("east"))+pod("office", "desk", "desk", "")+pod("data", "db", "db", "")+vaults()+
		headlessServices()+etcd+udpServers()+gated(in("east"))+outside("app: remote"))
	Create(t, w.front, service("batch", "both", "")+headlessService("batch", "pair", "both", webPort)+pod("batch", "one", "both", in("east"))+pod("batch", "two", "both", in("west")))

	parallel(t, "calls", map[string]func(*testing.T){
		"reach every cluster from every cluster": w.everywhere,
		"use the home's names":                   w.names,
		"use a full name of the home":            w.fullName,
		"pass between the hosts of a bare home":  func(t *testing.T) { w.frontOne.prints(t, get("both", 12), "one", "two") },
		"that cannot be carried get an event":    w.uncarried,
		"reach none of the host's names":         w.hostsNames,
		"reach each pod of a headless Service":   w.headless,
		"give etcd a quorum":                     w.quorum,
		"keep a name's address over a restart":   w.restart,
		"leave no address behind":                w.leftAddresses,
		"carry UDP":                              w.udp,
		"come from outside":                      func(t *testing.T) { answersOutside(t, l, w.home, "east2", "west2") },
		"go to what kubectl lists":               func(t *testing.T) { listsPods(t, w.home, "every", "east", "home", "west") },
	})
	parallel(t, "policies", map[string]func(*testing.T){
		"say who may call a pod":                                  w.ingress,
		"say whom a pod may call":                                 w.egress,
		"hold for a listed Service":                               w.borrowedPolicies,
		"hold between the hosts of a bare home":                   w.bareHomePolicies,
		"that cannot be honoured hold their pods":                 w.unhonoured,
		"of the host's are never opened":                          w.hostsOwnPolicies,
		"are not needed to keep the host's pods out of the relay": w.hostsOwnPods,
		"hold for a headless Service":                             w.headlessPolicies,
		"hold for UDP":                                            w.udpPolicies,
	})
	parallel(t, "changes", map[string]func(*testing.T){
		"readiness is honoured":          w.readiness,
		"a rolling update drops no call": w.rollingUpdate,
	})
	t.Run("a cut leaves each side its own pods", w.cut)
}

func (w *tunnels) everywhere(t *testing.T) {
	for _, from := range []shell{w.atHome, w.inEast, w.inWest} {
		from.prints(t, get("every", 20), "east", "home", "west")
		from.prints(t, "wget -qO- http://$REMOTE_SERVICE_HOST:$REMOTE_SERVICE_PORT_WEB/ | tr -d a-z; env | grep HOSTS_OWN", "2")
	}
	if address := Await(t, w.home, "shop", "east", Ready).Status.PodIP; address != "" {
		t.Errorf("home knows the pod as %s, which may be another pod's address there", address)
	}
}

func (w *tunnels) names(t *testing.T) {
	for _, name := range []string{"desk", "desk.office", "desk.office.svc", "desk.office.svc.cluster.local"} {
		w.prefixed.prints(t, get(name, 1), "desk")
	}
	w.prefixed.prints(t, get("db.data", 1), "db")
	w.prefixed.prints(t, get("every.shop.svc.cluster.local", 20), "east", "home", "west")
	w.prefixed.prints(t, get("private.data", 1), "failed")
	w.prefixed.prints(t, "nslookup -type=srv _web._tcp.db.data.svc.cluster.local | grep -o '80 .*'", "80", "db.data.svc.cluster.local")

	Create(t, w.home, "{apiVersion: v1, kind: Service, metadata: {namespace: office, name: later}, spec: {type: ExternalName, externalName: db.data.svc.cluster.local}}")
	Await(t, w.east, "home-office", "later", Exists[corev1.Service])
	w.prefixed.prints(t, get("later", 1), "db")
	w.home.Delete(t, "office", "service", "later")
	AwaitGone(t, w.east, &corev1.Service{}, "home-office", "later")
}

// resolves is a script that prints yes or no.
func resolves(name string) string {
	return "timeout 5 wget -O- http://" + name + ":1/ 2>&1 | grep -q 'bad address' && echo no || echo yes"
}

func (w *tunnels) hostsNames(t *testing.T) {
	w.prefixed.prints(t, get("hub.other", 1), "hub")
	w.prefixed.prints(t, get("db.data", 1), "db")
	w.inEast.prints(t, get("remote", 10), "east2", "west2")
	for _, name := range []string{"hub.other", "hub.other.svc.cluster.local", "db.data"} {
		w.inEast.prints(t, resolves(name), "no")
	}
	lab.Eventually(t, "an event that names the entry", func() error {
		events := w.home.Kubectl(t, "-n", "shop", "get", "events", "--field-selector=reason=ServiceNotListed,involvedObject.name=east").Stdout
		return Want(strings.Contains(events, "add {namespace: other, name: hub} to services in OffloadPolicy shop"), "they are %s", events)
	})
	// Nor does the copy's address serve another policy's pods.
	copied := strings.TrimSpace(w.prefixed.run(t, "nslookup -type=a db.data.svc.cluster.local. | awk '/^Address: /{print $2}'").OK(t))
	w.prefixed.prints(t, get(copied, 1), "db")
	w.inEast.refused(t, copied)

	relay := Await(t, w.east, "exclave-system", "relay-home-to-east", Exists[corev1.Service]).Spec.ClusterIP
	const api = "nslookup -type=a kubernetes.default.svc.cluster.local. | awk '/^Address: /{print $2} /NXDOMAIN/{print $NF}'"
	w.inEast.prints(t, api, relay)
	w.prefixed.prints(t, api, "NXDOMAIN")

	w.frontOne.prints(t, get("both.batch.svc.front.example", 12), "one", "two")
	w.frontOne.prints(t, resolves("both.front-batch.svc.cluster.local"), "no")
}

func (w *tunnels) uncarried(t *testing.T) {
	Create(t, w.home, service("shop", "hosts-own", "")+`---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: voice}, spec: {selector: {app: every}, ports: [{port: 5060, protocol: SCTP}]}}`)
	for _, want := range [][3]string{{"peers", "NotCarried", "no ports"}, {"voice", "NotCarried", "5060/SCTP"}, {"hosts-own", "NameTaken", "west"}} {
		if message := AwaitEvent(t, w.home, "shop", want[0], want[1]); !strings.Contains(message, want[2]) {
			t.Errorf("the event on %s says %q", want[0], message)
		}
	}
	w.inWest.prints(t, resolves("hosts-own"), "no")
}

func (w *tunnels) readiness(t *testing.T) {
	w.atHome.prints(t, get("remote", 15), "east2", "west2")
	shell{w.west, "shop", "west2"}.run(t, "rm /tmp/ready").OK(t)
	for _, from := range []shell{w.atHome, w.inEast, w.inWest} {
		from.prints(t, get("remote", 15), "east2")
	}
	listsPods(t, w.home, "remote", "east2")
}

func rolling(version string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: rolling}, spec: {replicas: 1, selector: {matchLabels: {app: rolling}},
  strategy: {rollingUpdate: {maxUnavailable: 0}}, template: {metadata: {labels: {app: rolling}}, spec: %s}}}
`, server(version, in(map[string]string{"v1": "east", "v2": "west"}[version])))
}

// rollingUpdate moves a Service's only pod from one host to the other.
func (w *tunnels) rollingUpdate(t *testing.T) {
	var stops []func() []string
	for _, c := range []*lab.Cluster{w.home, w.east, w.west} {
		stops = append(stops, keepCalling(t, c, "shop", "rolling"))
	}
	old := Pods(t, w.home, "shop", "app=rolling")[0].Name
	Create(t, w.home, rolling("v2"))
	AwaitGone(t, w.home, &corev1.Pod{}, "shop", old)
	for _, stop := range stops {
		if answers := stop(); !slices.Equal(answers, []string{"v1", "v2"}) {
			t.Errorf("the answers were %q", answers)
		}
	}
}

// cut parts home from west, whose agent is then out of home's reach.
func (w *tunnels) cut(t *testing.T) {
	w.west.CutFrom(t, "home")
	parallel(t, "during it", map[string]func(*testing.T){
		"home": func(t *testing.T) { w.atHome.prints(t, get("every", 30)+"; "+getEach("peers.shop"), "east", "home") },
		"east": func(t *testing.T) { w.inEast.prints(t, get("every", 30)+"; "+getEach("peers.shop"), "east", "home") },
		"west": func(t *testing.T) {
			w.inWest.prints(t, get("every", 30)+"; "+getEach("peers.shop"), "west")
			w.inWest.prints(t, resolves("far.pay"), "yes")
		},
		// This has nothing to do with west, and fills the wait.
		"readiness gates count in east": func(t *testing.T) { readinessGate(t, w.home, w.inEast) },
		"etcd keeps its quorum":         w.quorumWithoutWest,
	})
	w.west.Heal(t)
	w.inEast.prints(t, get("every", 20), "east", "home", "west")
	w.inWest.prints(t, get("every", 20), "east", "home", "west")
	w.inWest.prints(t, getEach("peers.shop"), "east", "home", "west")
	_, _, member := w.members(t)
	w.inEast.prints(t, read(member), encoded("west is lost"))
}
