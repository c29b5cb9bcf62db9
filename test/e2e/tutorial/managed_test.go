package tutorial

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/cert"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

const system, link = "exclave-system", "exclave-link-hq-to-east"

// managed is the tutorial's fleet after its step 4, on clusters that behave like a cloud's. No reconciler runs.
type managed struct {
	reader
	hq, east, west *lab.Cluster
}

func (r reader) managed(t *testing.T) {
	m := managed{r, r.lab.Cluster("hq"), r.lab.Cluster("east"), r.lab.Cluster("west")}
	before := m.hello(t)
	t.Run("links' tokens are not capped", m.tokens)
	t.Run("only a link's own port gets a certificate", m.forgery)
	t.Run("a second link to a host of GPU nodes", m.secondLink)
	t.Run("exec works after a failover", m.failover)
	t.Run("a node whose relay is down takes no pods", m.relayDown)
	t.Run("a cut deletes no node", m.cut)
	if after := m.hello(t); after != before {
		t.Errorf("the pod was disturbed: it was %s, and is %s", before, after)
	}
}

// hello identifies the tutorial's pod at both ends.
func (m managed) hello(t *testing.T) (identity string) {
	for _, c := range []*lab.Cluster{m.hq, m.east} {
		identity += c.Kubectl(t, "-n", "demo", "get", "pods", "-l", "app=hello", "-o", "jsonpath={.items[*].metadata['uid', 'deletionTimestamp']} ").OK(t)
	}
	return identity
}

func (m managed) exclave(t *testing.T, args ...string) lab.Result {
	return m.lab.Exclave(t, append(args, m.dir)...)
}

func (m managed) awaitExec(t *testing.T, target string) {
	t.Helper()
	lab.Eventually(t, "exec in "+target, func() error { return m.hq.Kubectl(t, "-n", "demo", "exec", target, "--", "true").Err() })
}

func (m managed) tokens(t *testing.T) {
	expiry := func(token string) int64 {
		payload, err := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])
		must.Succeed(t, err)
		var claims struct{ Exp, Iat int64 }
		must.Succeed(t, json.Unmarshal(payload, &claims))
		return claims.Exp - claims.Iat
	}
	if got := expiry(m.hq.Kubectl(t, "-n", system, "create", "token", link, "--duration=8760h").OK(t)); got != 24*60*60 {
		t.Fatalf("the lab gives a token for %d s", got)
	}
	stored := func(end string) string {
		var credential struct{ Token string }
		must.Succeed(t, json.Unmarshal(Await(t, m.hq, system, link, Exists[corev1.Secret]).Data[end], &credential))
		return credential.Token
	}
	for _, end := range []string{"home", "host"} {
		if got := expiry(stored(end)); got != 0 {
			t.Errorf("the token for the %s lasts %d s", end, got)
		}
	}

	// Deleting its Secret revokes the token, once the API server has forgotten having accepted it.
	old := stored("host")
	m.east.Delete(t, system, "secret", "exclave-token-of-hq-to-east")
	lab.Eventually(t, "apply to replace a revoked token", func() error {
		m.exclave(t, "apply", "--wait=false").OK(t)
		return Want(stored("host") != old, "it is the same")
	})
	m.awaitExec(t, "deployment/hello")
}

func (m managed) forgery(t *testing.T) {
	asLink, err := kubernetes.NewForConfig(m.hq.AccountConfig(t, system, link))
	must.Succeed(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must.Succeed(t, err)
	ask := func(name, ip string, usage certificatesv1.KeyUsage) error {
		pem, err := cert.MakeCSR(key, &pkix.Name{CommonName: "system:node:" + link, Organization: []string{"system:nodes"}}, nil, []net.IP{net.ParseIP(ip)})
		must.Succeed(t, err)
		_, err = asLink.CertificatesV1().CertificateSigningRequests().Create(t.Context(), &certificatesv1.CertificateSigningRequest{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"exclave.dev/link": "hq-to-east"}},
			Spec: certificatesv1.CertificateSigningRequestSpec{
				Request: pem, SignerName: certificatesv1.KubeletServingSignerName,
				Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, usage},
			},
		}, metav1.CreateOptions{})
		return err
	}
	if err := ask("as-a-client", m.hq.Address, certificatesv1.UsageClientAuth); err == nil || !strings.Contains(err.Error(), "only for a serving certificate") {
		t.Errorf("a request for a client's certificate got %v", err)
	}
	must.Succeed(t, ask("a-for-the-api-server", m.hq.Address, certificatesv1.UsageServerAuth))
	// Requests are looked at in order, so the other has been by the time that this one is signed.
	must.Succeed(t, ask("b-for-its-pod", Pods(t, m.hq, system, "app.kubernetes.io/name=exclave-agent")[0].Status.PodIP, certificatesv1.UsageServerAuth))
	Await(t, m.hq, "", "b-for-its-pod", func(r *certificatesv1.CertificateSigningRequest) error {
		return Want(len(r.Status.Certificate) > 0, "it has %v", r.Status.Conditions)
	})
	if forged := Await(t, m.hq, "", "a-for-the-api-server", Exists[certificatesv1.CertificateSigningRequest]); len(forged.Status.Conditions) > 0 {
		t.Errorf("a request for the API server's address has %v", forged.Status.Conditions)
	}
	for account, right := range map[string][]string{
		link:               {"update", "certificatesigningrequests", "--subresource=approval"},
		"exclave-agent":    {"update", "certificatesigningrequests", "--subresource=approval"},
		"exclave-approver": {"create", "certificatesigningrequests"},
	} {
		m.hq.Kubectl(t, append([]string{"auth", "can-i", "--as=system:serviceaccount:" + system + ":" + account}, right...)...).Exits(t, 1)
	}
}

func (m managed) secondLink(t *testing.T) {
	m.west.Kubectl(t, "taint", "node", "west-1", "nvidia.com/gpu=present:NoSchedule").OK(t)
	m.west.Kubectl(t, "patch", "node", "west-1", "--subresource=status", "-p", `{"status":{"capacity":{"nvidia.com/gpu":"1"},"allocatable":{"nvidia.com/gpu":"1"}}}`).OK(t)
	// Its agent is at home too, where only one port is open for both links.
	documents := Document("Cluster", "west", "") + Document("Peering", "second", "home: hq, hosts: {names: [west]}")
	must.Succeed(t, os.WriteFile(filepath.Join(m.dir, "clusters", "west.yaml"), []byte(documents), 0o600))
	m.exclave(t, "apply", "--timeout="+lab.Patience(t).String()).OK(t)
	Create(t, m.hq, `{apiVersion: v1, kind: Pod, metadata: {namespace: demo, name: trainer}, spec: {nodeSelector: {exclave.dev/host: west},
  terminationGracePeriodSeconds: 0, tolerations: [{key: nvidia.com/gpu, operator: Exists}], containers: [{name: main, image: "`+lab.BusyboxImage+`"}]}}`)
	m.awaitExec(t, "trainer")
	m.awaitExec(t, "deployment/hello")
	for node, pod := range map[string]string{"exclave-east": "hello-", "exclave-west": "trainer"} {
		lab.Eventually(t, "the metrics of "+node, func() error {
			got := m.hq.Kubectl(t, "get", "--raw=/api/v1/nodes/"+node+"/proxy/metrics/resource")
			return Want(strings.Contains(got.Stdout, `pod="`+pod), "%s", got)
		})
	}
}

func (m managed) failover(t *testing.T) {
	const agents = "app.kubernetes.io/name=exclave-agent"
	m.hq.Delete(t, system, "pods", "-l", agents)
	// An exec that dialled the old address would take half a minute to give up.
	for _, name := range []string{"exclave-east", "exclave-west"} {
		Await(t, m.hq, "", name, func(node *corev1.Node) error {
			moved := slices.ContainsFunc(Pods(t, m.hq, system, agents), func(pod corev1.Pod) bool { return pod.Status.PodIP == node.Status.Addresses[0].Address })
			return Want(moved, "it is at %v", node.Status.Addresses)
		})
	}
	m.awaitExec(t, "deployment/hello")
	m.awaitExec(t, "trainer")
	lab.Eventually(t, "status", func() error { return m.exclave(t, "status").Err() })
}

func (m managed) relayDown(t *testing.T) {
	closed := func(want bool) func(*corev1.Node) error {
		return func(node *corev1.Node) error {
			tainted := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNetworkUnavailable })
			return Want(tainted == want && NodeReady(node) == nil, "it has %v and %v", node.Spec.Taints, node.Status.Conditions)
		}
	}
	m.east.Kubectl(t, "taint", "node", "east-1", "dedicated=others:NoSchedule").OK(t)
	m.east.Delete(t, system, "pods", "--all", "--grace-period=1")
	Await(t, m.hq, "", "exclave-east", closed(true))
	lab.Eventually(t, "status to say why", func() error {
		got := m.exclave(t, "status")
		return Want(got.Code == 1 && strings.Contains(got.Stdout, "relay in east cannot be scheduled"), "%s", got)
	})
	if got := m.exclave(t, "apply", "--timeout=8s").Exits(t, 1); !strings.Contains(got.Stdout, "link hq-to-east is not Ready") {
		t.Errorf("%s", got)
	}
	Create(t, m.hq, `{apiVersion: v1, kind: Pod, metadata: {namespace: demo, name: direct}, spec: {nodeName: exclave-east,
  terminationGracePeriodSeconds: 0, containers: [{name: main, image: "`+lab.BusyboxImage+`"}]}}`)
	Await(t, m.hq, "demo", "direct", func(pod *corev1.Pod) error { return Want(pod.Status.Reason == "NoRelay", "it has %+v", pod.Status) })

	m.east.Kubectl(t, "taint", "node", "east-1", "dedicated-").OK(t)
	Await(t, m.hq, "", "exclave-east", closed(false))
	Await(t, m.hq, "demo", "direct", Ready)
}

func (m managed) cut(t *testing.T) {
	before := Await(t, m.hq, "", "exclave-east", NodeReady)
	m.east.CutFrom(t, "hq")
	Await(t, m.hq, "", "exclave-east", func(node *corev1.Node) error { return Want(NodeReady(node) != nil, "it is Ready") })
	// The cloud's controller takes nodes in order, so it has seen the virtual one by the time that it deletes this.
	must.Succeed(t, m.hq.Client.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "unknown-to-the-cloud"}}))
	AwaitGone(t, m.hq, &corev1.Node{}, "", "unknown-to-the-cloud")
	lab.Eventually(t, "status to say why", func() error {
		got := m.exclave(t, "status")
		return Want(got.Code == 1 && strings.Contains(got.Stdout, "cannot reach east"), "%s", got)
	})

	m.east.Heal(t)
	if after := Await(t, m.hq, "", "exclave-east", NodeReady); after.UID != before.UID {
		t.Error("the node was made anew")
	}
	m.awaitExec(t, "deployment/hello")
}
