package services_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay/gateway"
	"github.com/exclave-dev/exclave/test/e2e/conformance"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/page"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// gateways is a home with two hosts, and no route between their pods. East is behind NAT, and runs its own agent.
type gateways struct {
	*lab.Lab
	dir                    string
	home, east, west       *lab.Cluster
	atHome, inEast, inWest shell
	// untouched holds each node's routes and rules from before it had a gateway.
	untouched map[string]string
}

const agentAtHome = "agent: {replicas: 2}"

// apply gives each host a network.
func (w *gateways) apply(t *testing.T, east, west contract.Network, westsAgent string) {
	Apply(t, w.Lab, w.dir,
		Document("Fleet", "test", "image: "+lab.ExclaveImage),
		Document("Cluster", "home", "podCIDRs: [10.201.0.0/24]"), Document("Cluster", "east", "podCIDRs: [10.202.0.0/24]"), Document("Cluster", "west", "podCIDRs: [10.203.0.0/24]"),
		Document("Peering", "east", fmt.Sprintf("home: home, hosts: {names: [east]}, network: %s, agent: {runIn: Host, replicas: 1}", east)),
		Document("Peering", "west", fmt.Sprintf("home: home, hosts: {names: [west]}, network: %s, %s", west, westsAgent)),
		Document("OffloadPolicy", "shop", "home: home, namespaces: [shop], placement: HostsOnly, namespaceMapping: Prefixed, "+notStaying),
		conformance.Policy("home", "east"))
}

// member is a pod of the Services every and named, with a Service of its own name besides.
func member(name, labels, placement string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: %[1]s, labels: {app: every, is: %[1]s, %[2]s}}, spec: %[3]s}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: %[1]s}, spec: {selector: {is: %[1]s}, ports: [{name: web, port: 80, targetPort: web}]}}
`, name, labels, server(name, "hostname: "+name+", subdomain: named, "+placement))
}

func TestGateway(t *testing.T) {
	prometheus := lab.Tool(t, "prometheus")
	l := lab.Up(t, lab.Options{Clusters: lab.Named("home", "east", "west"), Unrouted: true})
	w := &gateways{Lab: l, dir: t.TempDir(), home: l.Cluster("home"), east: l.Cluster("east"), west: l.Cluster("west"), untouched: map[string]string{}}
	w.atHome, w.inEast, w.inWest = shell{w.home, "shop", "near"}, shell{w.east, "home-shop", "east"}, shell{w.west, "home-shop", "west"}
	for _, c := range l.Clusters {
		c.EnforceNetworkPolicies(t)
		w.untouched[c.Name] = nodeNetwork(t, c)
	}
	// West's namespace for gateways is still going, as it is when a change of network is reverted at once.
	Must(t, w.west.CreateNamespace(t.Context(), contract.GatewayNamespace))
	w.west.Kubectl(t, "delete", "namespace", contract.GatewayNamespace, "--wait=false").OK(t)
	w.east.NAT(t)
	w.apply(t, contract.Gateway, contract.Gateway, agentAtHome)
	loadPrograms(t, l, "coredns")
	Must(t, w.home.CreateNamespace(t.Context(), "watch"))
	Create(t, w.home, pod("watch", "probe", "probe", "")+pod("watch", "stranger", "stranger", ""))
	Create(t, w.east, pod("default", "own", "own", ""))
	Await(t, w.home, "", "exclave-east", NodeReady)
	Await(t, w.home, "", "exclave-west", NodeReady)
	AwaitSteering(t, w.home, "shop")

	Create(t, w.home, service("shop", "every", "")+strings.Replace(service("shop", "named", "clusterIP: None,"), "app: named", "app: every", 1)+
		member("near", "stay: home", "")+member("east", "", in("east"))+member("west", "", in("west"))+
		udpServer("udp-near", "stay: home", "", "192.0.2.1")+udpServer("udp-far", "", "", "192.0.2.2")+outside("is: east")+scraper(t, prometheus))
	started := map[shell]types.UID{}
	for _, s := range []shell{w.atHome, w.inEast, w.inWest} {
		Await(t, w.home, "shop", s.pod, Ready)
		started[s] = Await(t, s.Cluster, s.namespace, s.pod, Ready).UID
	}

	parallel(t, "calls", map[string]func(*testing.T){
		"go straight to pods": w.calls, "from the API server": w.proxy, "from Prometheus": w.scraping,
		"are for the link's pods alone": w.strangers, "need a privilege that nobody else gets": w.privilege, "need a gateway's token": w.tokens,
		"leave no drift":    func(t *testing.T) { w.Exclave(t, "diff", w.dir, "--cluster=home").OK(t) },
		"come from outside": func(t *testing.T) { answersOutside(t, l, w.home, "east") },
	})
	t.Run("policies hold", w.policies)
	parallel(t, "faults", map[string]func(*testing.T){"a cut": w.cut, "restarts": w.restarts})

	// Between them, the two links make every change of network.
	w.routes(t, "add")
	t.Run("to Routed and Tunnel", func(t *testing.T) { w.change(t, contract.Routed, contract.Tunnel, agentAtHome) })
	t.Run("to Tunnel and Routed", func(t *testing.T) { w.change(t, contract.Tunnel, contract.Routed, agentAtHome) })
	w.routes(t, "del")
	t.Run("nothing is left", func(t *testing.T) {
		for _, c := range l.Clusters {
			w.awaitUntouched(t, c)
			AwaitGone(t, c, &corev1.Namespace{}, "", contract.GatewayNamespace)
		}
	})
	t.Run("and back, with an External agent", func(t *testing.T) {
		w.change(t, contract.Gateway, contract.Gateway, "agent: {runIn: External, replicas: 1}")
		w.inEast.prints(t, get(w.inWest.web(t), 1), "west")
		for _, c := range []*lab.Cluster{w.home, w.east} {
			AwaitGone(t, c, &corev1.Namespace{}, "", contract.AddressNamespace("home-to-east"))
		}
	})
	for s, uid := range started {
		if now := Await(t, s.Cluster, s.namespace, s.pod, Ready); now.UID != uid || now.Status.ContainerStatuses[0].RestartCount > 0 {
			t.Errorf("the pod %s did not run throughout: %+v", s.pod, now.Status)
		}
	}
	t.Run("conformance", func(t *testing.T) {
		conformance.Run(t, conformance.Link{Lab: l, Home: w.home, Host: w.east, DNSImage: "lab.local/coredns:1"})
	})
}

func (w *gateways) calls(t *testing.T) {
	all := []shell{w.atHome, w.inEast, w.inWest}
	var byAddress, byName []string
	for _, to := range all {
		if atHome := Await(t, w.home, "shop", to.pod, Ready).Status.PodIP + ":8080"; atHome != to.web(t) {
			t.Errorf("%s is at %s, and home says %s", to.pod, to.web(t), atHome)
		}
		byAddress, byName = append(byAddress, get(to.web(t), 1)), append(byName, get(to.pod+".named:8080", 1))
	}
	for _, from := range all {
		from.prints(t, strings.Join(byAddress, "; "), "east", "near", "west")
		from.prints(t, get("every", 20), "east", "near", "west")
		from.prints(t, "for s in udp-near udp-far; do nslookup -type=a some.test. $s; done | grep -o '192.0.2.*'", "192.0.2.1", "192.0.2.2")
	}
	// DNS remembers for a while that a name was missing, so these come last.
	for _, from := range all {
		from.prints(t, strings.Join(byName, "; "), "east", "near", "west")
	}
	w.atHome.isRefusedAt(t, strings.Replace(w.inEast.web(t), ":8080", ":9", 1))
	w.awaitStatus(t, func(status string) bool { return !strings.Contains(status, "gateway") })
}

// isRefusedAt waits until a call fails at once, as it does at a closed port.
func (s shell) isRefusedAt(t *testing.T, address string) {
	t.Helper()
	s.prints(t, "timeout 5 wget -O- http://"+address+"/ 2>&1 | grep -o 'Connection refused'", "Connection", "refused")
}

func (w *gateways) proxy(t *testing.T) {
	for _, path := range []string{"pods/east:8080", "services/east:web"} {
		lab.Eventually(t, "the proxy to "+path, func() error {
			result := w.home.Kubectl(t, "get", "--request-timeout=5s", "--raw", "/api/v1/namespaces/shop/"+path+"/proxy/")
			return Want(strings.TrimSpace(result.Stdout) == "east", "%s", result)
		})
	}
}

// scraper is Prometheus at home, which asks the API server for the pods of shop.
func scraper(t *testing.T, program string) string {
	_, manual, _ := strings.Cut(page.Read(t, "docs/monitoring.md"), "```yaml\nscrape_configs:\n")
	manual, _, _ = strings.Cut(manual, "```")
	config := `global: {scrape_interval: 1s}
scrape_configs:
  - {job_name: pods, kubernetes_sd_configs: [{role: pod, namespaces: {names: [shop]}}], relabel_configs: [{source_labels: [__meta_kubernetes_pod_name], target_label: pod}]}
` + manual
	var documents strings.Builder
	for _, namespace := range []string{"shop", contract.Namespace} {
		fmt.Fprintf(&documents, `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: %[1]s, name: watch}, rules: [{apiGroups: [""], resources: [pods], verbs: [list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %[1]s, name: watch},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: watch}, subjects: [{kind: ServiceAccount, namespace: watch, name: default}]}
`, namespace)
	}
	return documents.String() + fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, metadata: {namespace: watch, name: prometheus}, spec: {volumes: [{name: program, hostPath: {path: %q}}],
  containers: [{name: main, image: %q, workingDir: /tmp, env: [{name: CONFIG, value: %q}], command: [sh, -c, 'echo "$CONFIG" >prometheus.yml; exec /prometheus'],
  volumeMounts: [{name: program, mountPath: /prometheus, readOnly: true}]}]}}
`, program, lab.BusyboxImage, config)
}

// scraping also has Prometheus find the two replicas of the agent at home, with the manual's config.
func (w *gateways) scraping(t *testing.T) {
	w.inEast.run(t, "echo 'orders_total 42' >/tmp/metrics").OK(t)
	server := Await(t, w.home, "watch", "prometheus", Ready).Status.PodIP
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DialContext: w.home.Dial, DisableKeepAlives: true}}
	for query, want := range map[string]string{
		fmt.Sprintf(`orders_total{job="pods", pod="east", instance=%q}`, w.inEast.web(t)): "42",

		`count(exclave_agent_leader{job="exclave-agent"})`:                  "2",
		`sum(exclave_agent_leader)`:                                         "1",
		`sum(exclave_link_up{home="home", host="west"})`:                    "1",
		`count(exclave_link_pods_running{home_namespace="shop"} > 0)`:       "1",
		`sum(exclave_link_streams{end="host"})`:                             "2",
		`count(exclave_link_stream_bytes_total{end="host"} > 0)`:            "2",
		`count(exclave_link_certificate_expiry_timestamp_seconds > time())`: "1",
	} {
		lab.Eventually(t, "Prometheus to answer "+query, func() error {
			response, err := client.Get("http://" + server + ":9090/api/v1/query?query=" + url.QueryEscape(query))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			return Want(strings.Contains(string(body), fmt.Sprintf(",%q]", want)), "want %s, and it has %s", want, body)
		})
	}
	w.home.Kubectl(t, "-n", "watch", "delete", "pod", "prometheus", "--wait=false").OK(t)
}

func (w *gateways) strangers(t *testing.T) {
	own := shell{w.east, "default", "own"}
	w.atHome.isRefusedAt(t, own.web(t))
	w.inWest.isRefusedAt(t, own.web(t))
	own.isRefusedAt(t, w.atHome.web(t))
	own.isRefusedAt(t, w.inWest.web(t))
	// The label alone makes no pod the link's.
	w.east.Kubectl(t, "label", "pod", "own", contract.LinkLabel+"=home-to-east").OK(t)
	own.prints(t, "timeout 2 wget -O- http://"+w.atHome.web(t)+"/ 2>&1 | grep -o 'near\\|refused' || echo silence", "silence")
	w.atHome.isRefusedAt(t, own.web(t))
}

func (w *gateways) privilege(t *testing.T) {
	if level := Await(t, w.east, "", contract.Namespace, Exists[corev1.Namespace]).Labels["pod-security.kubernetes.io/enforce"]; level != "restricted" {
		t.Errorf("Exclave's namespace is %q", level)
	}
	if pods := Pods(t, w.home, contract.GatewayNamespace, ""); len(pods) != 1 || pods[0].Spec.NodeName != "home-1" {
		t.Errorf("want one gateway at home, on its real node: %v", pods)
	}
	as := "--as=system:serviceaccount:exclave-system:" + contract.LinkName("home-to-east")
	for _, c := range []*lab.Cluster{w.home, w.east} {
		for _, right := range []string{"create pods", "create pods --subresource=exec", "patch daemonsets/exclave-gateway", "create configmaps", "create serviceaccounts --subresource=token"} {
			c.Kubectl(t, append([]string{as, "-n", contract.GatewayNamespace, "auth", "can-i"}, strings.Fields(right)...)...).Exits(t, 1)
		}
	}
	w.east.Kubectl(t, "create", "clusterrole", "pods", "--verb=create", "--resource=pods").OK(t)
	w.east.Kubectl(t, "create", "clusterrolebinding", "pods", "--clusterrole=pods", "--user=operator").OK(t)
	for _, metadata := range []string{`{}`, `{"ownerReferences": [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "exclave-gateway", "uid": "any"}]}`} {
		lab.Eventually(t, "admission to refuse another's pod", func() error {
			result := w.east.Kubectl(t, "--as=operator", "-n", contract.GatewayNamespace, "run", "other", "--image=none", "--dry-run=server", `--overrides={"metadata": `+metadata+`}`)
			return Want(strings.Contains(result.Stderr, "only the DaemonSet exclave-gateway may run pods"), "%s", result)
		})
	}
}

func (w *gateways) tokens(t *testing.T) {
	for request, want := range map[string]bool{
		"-n kube-exclave exclave-gateway --audience=exclave-gateway": true, "-n kube-exclave exclave-gateway": false, "-n default default --audience=exclave-gateway": false,
	} {
		token := w.east.Kubectl(t, strings.Fields("create token "+request)...).OK(t)
		if err := gateway.ReviewTokens(w.east.Clientset)(t.Context(), strings.TrimSpace(token)); (err == nil) != want {
			t.Errorf("for the token of %s, a relay says %v", request, err)
		}
	}
}

// policies are left in force, so that later calls show what they allow.
func (w *gateways) policies(t *testing.T) {
	probe, stranger := shell{w.home, "watch", "probe"}, shell{w.home, "watch", "stranger"}
	stranger.prints(t, get(w.inEast.web(t), 1), "east")
	w.inEast.prints(t, get(stranger.web(t), 1), "stranger")
	Create(t, w.home, networkPolicy("shop", "every", "podSelector: {matchLabels: {app: every}}, policyTypes: [Ingress],"+
		" ingress: [{from: [{podSelector: {}}, "+podsOf("watch", "probe")+", {ipBlock: {cidr: "+w.home.Address+"/32}}]}]")+
		networkPolicy("watch", "stranger", "podSelector: {matchLabels: {app: stranger}}, policyTypes: [Ingress],"+
			" ingress: [{from: [{namespaceSelector: {}, podSelector: {matchLabels: {is: west}}}]}]"))
	stranger.isRefusedAt(t, w.inEast.web(t))
	w.inEast.isRefusedAt(t, stranger.web(t))
	probe.prints(t, get(w.inEast.web(t), 1), "east")
	w.inWest.prints(t, get(stranger.web(t), 1)+"; "+get(w.inEast.web(t), 1), "east", "stranger")
	w.proxy(t)
}

// hold opens a connection from home's node. The function that it returns checks that it still works.
func (w *gateways) hold(t *testing.T, to shell) (check func()) {
	// Unlike httpd, this waits for as long as it takes.
	to.run(t, "nc -l -p 7000 -e cat >/dev/null 2>&1 &").OK(t)
	var conn io.ReadWriteCloser
	lab.Eventually(t, "a connection to "+to.pod, func() (err error) {
		conn, err = w.home.Dial(t.Context(), "tcp", strings.Replace(to.web(t), ":8080", ":7000", 1))
		return err
	})
	t.Cleanup(func() { _ = conn.Close() })
	return func() {
		defer time.AfterFunc(lab.Patience(t), func() { _ = conn.Close() }).Stop()
		_, err := io.WriteString(conn, "still here\n")
		Must(t, err)
		if line, err := bufio.NewReader(conn).ReadString('\n'); line != "still here\n" {
			t.Errorf("the connection to %s gave %q, %v", to.pod, line, err)
		}
	}
}

func (w *gateways) cut(t *testing.T) {
	stillOpen := w.hold(t, w.inWest)
	w.west.CutFrom(t, "home")
	w.inWest.prints(t, "for i in $(seq 20); do timeout 1 wget -qO- http://every/ || { echo failed; break; }; done", "west")
	w.west.Heal(t)
	w.inWest.prints(t, get("near", 1), "near")
	stillOpen()
}

func (w *gateways) restarts(t *testing.T) {
	stillOpen := w.hold(t, w.inEast)
	w.east.Kill(t, &Pods(t, w.east, contract.GatewayNamespace, "")[0])
	w.home.Kill(t, Await(t, w.home, contract.Namespace, "relay-home-to-east-0", Ready))
	lab.Eventually(t, "east's gateway to start again", func() error {
		status := Pods(t, w.east, contract.GatewayNamespace, "")[0].Status.ContainerStatuses[0]
		return Want(status.RestartCount > 0 && status.Ready, "it is %+v", status)
	})
	w.atHome.prints(t, get(w.inEast.web(t), 1), "east")

	place := func(selector string) {
		w.east.Kubectl(t, "-n", contract.GatewayNamespace, "patch", "daemonset", contract.GatewayName, "-p", `{"spec": {"template": {"spec": {"nodeSelector": `+selector+`}}}}`).OK(t)
	}
	place(`{"on": "none"}`)
	w.awaitUntouched(t, w.east)
	w.awaitStatus(t, func(status string) bool { return strings.Contains(status, "no gateway in east is ready") })
	place("null")
	w.inEast.prints(t, get("near", 1), "near")
	stillOpen()
}

func (w *gateways) awaitStatus(t *testing.T, wanted func(string) bool) {
	t.Helper()
	lab.Eventually(t, "the status", func() error {
		result := w.Exclave(t, "status", w.dir, "--cluster=home")
		return Want(strings.Contains(result.Stdout, "east") && wanted(result.Stdout), "%s", result)
	})
}

// nodeNetwork is all that a gateway could leave on a cluster's node.
func nodeNetwork(t *testing.T, c *lab.Cluster) string {
	return lab.Run(t, c.Command("sh", "-c", "ip rule; { ip link; ip route show table all; nft list tables; } | grep exclave; true")).OK(t)
}

func (w *gateways) awaitUntouched(t *testing.T, c *lab.Cluster) {
	t.Helper()
	lab.Eventually(t, "the gateway to leave "+c.Name, func() error {
		now := nodeNetwork(t, c)
		return Want(now == w.untouched[c.Name], "its node has:\n%s", now)
	})
}

// routes adds or deletes those that Routed needs between home and each host.
func (w *gateways) routes(t *testing.T, verb string) {
	w.east.Heal(t)
	for i, host := range []*lab.Cluster{w.east, w.west} {
		// The metric keeps it apart from a gateway's own.
		lab.Run(t, w.home.Command("ip", "route", verb, fmt.Sprintf("10.20%d.0.0/24", i+2), "via", host.Address, "metric", "100")).OK(t)
		lab.Run(t, host.Command("ip", "route", verb, "10.201.0.0/24", "via", w.home.Address, "metric", "100")).OK(t)
	}
}

func (w *gateways) change(t *testing.T, east, west contract.Network, westsAgent string) {
	w.apply(t, east, west, westsAgent)
	if westsAgent != agentAtHome {
		w.StartExclave(t, "agent", w.dir, "--peering=west", "--address="+lab.Gateway)
	}
	for host, network := range map[shell]contract.Network{w.inEast: east, w.inWest: west} {
		Await(t, w.home, "shop", host.pod, func(pod *corev1.Pod) error {
			return Want((pod.Status.PodIP+":8080" == host.web(t)) == network.HasPodAddresses(), "under %s its address is %q", network, pod.Status.PodIP)
		})
		w.atHome.prints(t, get(host.pod, 5), host.pod)
		host.prints(t, get("near", 5), "near")
	}
}
