package services_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func networkPolicy(namespace, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {namespace: %s, name: %s}, spec: {%s}}\n", namespace, name, spec)
}

// podsOf is a peer: the pods of an app in a namespace.
func podsOf(namespace, app string) string {
	return fmt.Sprintf("{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}, podSelector: {matchLabels: {app: %s}}}", namespace, app)
}

const toDNS = "{to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}], ports: [{port: 53, protocol: UDP}]}"

// refused waits until several calls all fail, and not for want of a name.
func (s shell) refused(t *testing.T, name string) {
	t.Helper()
	s.prints(t, fmt.Sprintf("for i in 1 2 3 4 5 6; do { timeout 5 wget -qO- http://%s/ 2>/tmp/error.$$.$i || echo refused; grep -o 'bad address' /tmp/error.$$.$i; } & done; wait", name), "refused")
}

// web is the address at which a pod serves, in the cluster where it runs.
func (s shell) web(t *testing.T) string {
	return Await(t, s.Cluster, s.namespace, s.pod, Ready).Status.PodIP + ":8080"
}

// callAPI is a script that prints 400 if the home API server answers, since it speaks no plain HTTP.
func callAPI(address string) string {
	return "timeout 5 wget -O- http://" + address + ":443/ 2>&1 | grep -o ' 400 ' || echo refused"
}

// vaults are a pod at home and one in east, with policies that are made just before them.
func vaults() string {
	return networkPolicy("pay", "vault", "podSelector: {}, policyTypes: [Ingress, Egress],"+
		" ingress: [{from: ["+podsOf("shop", "every")+", "+podsOf("data", "db")+"], ports: [{port: web}]}],"+
		" egress: ["+toDNS+", {to: ["+podsOf("shop", "remote")+"], ports: [{port: 8080}]}]") +
		udpEgress("near", "udp-far") + udpEgress("far", "udp-near") +
		service("pay", "near", "") + service("pay", "far", "") + pod("pay", "near", "near", "") + pod("pay", "far", "far", in("east"))
}

func udpEgress(from, to string) string {
	return networkPolicy("pay", from, "podSelector: {matchLabels: {app: "+from+"}}, policyTypes: [Egress], egress: [{to: ["+podsOf("shop", to)+"], ports: [{port: 5300, protocol: UDP}]}]")
}

func (w *tunnels) ingress(t *testing.T) {
	for _, from := range []shell{w.atHome, w.inEast, w.inWest, {w.home, "data", "db"}} {
		from.prints(t, get("near.pay", 1)+"; "+get("far.pay", 1), "far", "near")
	}
	for _, from := range []shell{{w.home, "office", "desk"}, {w.east, "shop", "east2"}, {w.west, "shop", "west2"}} {
		from.refused(t, "near.pay")
		from.refused(t, "far.pay")
	}
	if answer, err := fromNode(t, w.east, "pay", "near")(); err == nil {
		t.Errorf("the host's node got past the policy, to %s", answer)
	}
	policies, err := w.east.Clientset.NetworkingV1().NetworkPolicies("pay").List(t.Context(), metav1.ListOptions{})
	Must(t, err)
	made := Await(t, w.east, "pay", "far", Ready).CreationTimestamp
	for _, p := range policies.Items {
		if p.CreationTimestamp.After(made.Time) {
			t.Errorf("%s came after the pod", p.Name)
		}
	}
}

func (w *tunnels) egress(t *testing.T) {
	for _, from := range []shell{{w.home, "pay", "near"}, {w.east, "pay", "far"}} {
		from.prints(t, get("remote.shop", 15), "east2", "west2")
		from.refused(t, "every.shop")
	}
	shell{w.east, "pay", "far"}.prints(t, callAPI("kubernetes.default"), "refused")
}

// borrowedPolicies are those of a namespace that the link cannot see.
func (w *tunnels) borrowedPolicies(t *testing.T) {
	only := func(app string) string {
		return networkPolicy("data", "db", "podSelector: {}, policyTypes: [Ingress], ingress: [{from: ["+podsOf("office", app)+"]}]")
	}
	Create(t, w.home, only("desk"))
	w.prefixed.refused(t, "db.data")
	Create(t, w.home, only("none"))
	w.prefixed.prints(t, get("db.data", 1), "db")
	w.home.Delete(t, "data", "networkpolicy", "db")
	awaitPolicies(t, w.home, "data", func(left []networkingv1.NetworkPolicy) bool { return len(left) == 0 })
}

func (w *tunnels) bareHomePolicies(t *testing.T) {
	only := func(app string) string {
		return networkPolicy("batch", "both", "podSelector: {}, policyTypes: [Ingress], ingress: [{from: [{podSelector: {matchLabels: {app: "+app+"}}}]}]")
	}
	// A pod may always call itself.
	Create(t, w.front, only("other"))
	w.frontOne.prints(t, "for i in $(seq 20); do timeout 5 wget -qO- http://both/ | grep two || echo no; done", "no")
	Create(t, w.front, only("both"))
	w.frontOne.prints(t, get("both", 12), "one", "two")
}

func (w *tunnels) hostsOwnPods(t *testing.T) {
	relay := Await(t, w.east, "exclave-system", "relay-home-to-east", Exists[corev1.Service]).Spec.ClusterIP
	w.inEast.prints(t, callAPI(relay), "400")
	w.hub.prints(t, callAPI(relay), "refused")
	// Its policy has apiAccess: None, though another on the link has Home.
	w.prefixed.prints(t, callAPI(relay), "refused")
	w.hub.prints(t, "nslookup -type=a every.shop.svc.cluster.local. "+relay+" | grep -o REFUSED", "REFUSED")
	// What the relay would have said is no secret: it has its answers from the host's DNS.
	w.hub.prints(t, "nslookup -type=a every.shop.svc.cluster.local. | awk '/^Address: / {print $2}'", Await(t, w.east, "shop", "every", Exists[corev1.Service]).Spec.ClusterIP)

	w.prefixed.prints(t, get("desk", 1), "desk")
	desk := Await(t, w.east, "home-office", "desk", Exists[corev1.Service]).Spec.ClusterIP
	w.hub.refused(t, desk)
	w.frontOne.refused(t, desk)
}

func (w *tunnels) hostsOwnPolicies(t *testing.T) {
	clerk := w.prefixed.web(t)
	w.hub.prints(t, get(clerk, 1), "clerk")
	w.inEast.prints(t, get(clerk, 1), "clerk")
	w.frontOne.refused(t, clerk)

	Create(t, w.east, networkPolicy("home-office", "deny-all", "podSelector: {}, policyTypes: [Ingress]"))
	w.hub.refused(t, clerk)
	Create(t, w.home, networkPolicy("office", "open", "podSelector: {}, policyTypes: [Ingress], ingress: [{}]"))
	if message := AwaitEvent(t, w.home, "office", "open", "NetworkPolicyNotHonoured"); !strings.Contains(message, "home-office/deny-all") {
		t.Errorf("the event says %q", message)
	}
	w.inEast.refused(t, clerk)
	w.east.Delete(t, "home-office", "networkpolicy", "deny-all")
	w.inEast.prints(t, get(clerk, 1), "clerk")
	w.frontOne.refused(t, clerk)
}

func (w *tunnels) unhonoured(t *testing.T) {
	Create(t, w.home, networkPolicy("shop", "office-lan", "podSelector: {matchLabels: {app: waits}}, policyTypes: [Ingress], ingress: [{from: [{ipBlock: {cidr: 10.200.0.0/16}}]}]")+
		pod("shop", "waits", "waits", in("west")))
	Await(t, w.home, "shop", "waits", func(pod *corev1.Pod) error {
		return Want(pod.Status.Reason == "NetworkPolicyNotHonoured" && strings.Contains(pod.Status.Message, "podCIDRs"), "it is %+v", pod.Status)
	})
	AwaitGone(t, w.west, &corev1.Pod{}, "shop", "waits")
	w.home.Delete(t, "shop", "networkpolicy", "office-lan")
	Await(t, w.west, "shop", "waits", Exists[corev1.Pod])
}

func awaitPolicies(t *testing.T, c *lab.Cluster, namespace string, settled func([]networkingv1.NetworkPolicy) bool) {
	t.Helper()
	lab.Eventually(t, "the policies of "+namespace+" in "+c.Name, func() error {
		var list networkingv1.NetworkPolicyList
		if err := c.Client.List(t.Context(), &list, client.InNamespace(namespace)); err != nil {
			return err
		}
		return Want(settled(list.Items), "they are %v", list.Items)
	})
}

// routedPolicies are left in force, so that later calls show what they allow.
func routedPolicies(t *testing.T, l *lab.Lab, atHome, inEast shell) {
	home := atHome.Cluster
	probe, stranger := shell{home, "watch", "probe"}, shell{home, "watch", "stranger"}
	stranger.prints(t, get(inEast.web(t), 1), "far-0")
	inEast.prints(t, get(stranger.web(t), 1), "stranger")

	Create(t, home, networkPolicy("shop", "db", "podSelector: {matchLabels: {app: db}}, policyTypes: [Ingress, Egress],"+
		" ingress: [{from: [{podSelector: {matchLabels: {app: db}}}, "+podsOf("watch", "probe")+"]}],"+
		" egress: ["+toDNS+", {to: [{podSelector: {}}], ports: [{port: web}, {port: 5300, protocol: UDP}]}]"))
	stranger.refused(t, inEast.web(t))
	inEast.refused(t, stranger.web(t))
	probe.prints(t, get(inEast.web(t), 1), "far-0")
	home.Kubectl(t, "-n", "watch", "label", "--overwrite", "pod", "probe", "app=retired").OK(t)
	probe.refused(t, inEast.web(t))

	if answers, err := fromOutside(l, home, Await(t, home, "shop", "outside", Exists[corev1.Service]).Spec.Ports[0].NodePort, 1); err == nil {
		t.Errorf("a call from outside got past the policy, to %s", answers)
	}
	Create(t, home, networkPolicy("shop", "outside", "podSelector: {matchLabels: {set: far}}, policyTypes: [Ingress], ingress: [{from: [{ipBlock: {cidr: "+lab.Gateway+"/32}}]}]"))
	answersOutside(t, l, home, "far-0")
}
