package examples

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

const edgeToken = "marker-of-the-git-token"

type edge struct {
	*example
	hq, lyon, leeds *lab.Cluster
}

func TestEdge(t *testing.T) {
	stores := []string{"store-lyon", "store-graz", "store-leeds"}
	l := lab.Up(t, lab.Options{Clusters: append(lab.Named("hq"), lab.Named(stores...)...), SamePods: true, ShortTimers: true, KubectlImage: true})
	e := edge{example: publish(t, l, "edge"), hq: l.Cluster("hq"), lyon: l.Cluster("store-lyon"), leeds: l.Cluster("store-leeds")}
	for _, store := range stores {
		l.Cluster(store).NAT(t)
	}
	inLyon, inLeeds := e.watchSecrets(t, e.lyon), e.watchSecrets(t, e.leeds)
	first := e.Git.Head(t)
	e.needCredentials(t)
	e.follow(t, "Install")
	e.awaitReady(t, first, "hq", "store-lyon", "store-graz", "store-leeds")
	e.follow(t, "Sell")
	e.awaitOutput(t, "hq", "", "-n", "checkout", "get", "configmap", "receipt-1", "--ignore-not-found")
	e.awaitOutput(t, "store-lyon", "podtemplate/till-...", "-n", "checkout", "get", "podtemplates", "-o", "name")
	tills := e.tillsAtHome(t)

	e.lyon.Cut(t)
	e.lyon.Kubectl(t, "-n", "exclave-system", "delete", "pods", "-l", "app.kubernetes.io/name in (exclave-agent,exclave-reconciler)", "--wait=false").OK(t)
	e.sell(t, 2)
	t.Run("a commit that widens the hosts is rejected", func(t *testing.T) { e.widen(t, first) })
	e.edit(t, "clusters/fleet.cue", `hosts: matchLabels: tier: "store" // wider`, `hosts: matchLabels: jurisdiction: "eu"`)
	dearer := e.edit(t, "apps/store/prices.yaml", "2.10", "2.30")
	e.hq.Kubectl(t, "-n", "checkout", "patch", "secret", "card-key", "-p", `{"stringData": {"key": "second-card-key"}}`).OK(t)
	e.awaitReady(t, dearer, "store-graz", "store-leeds")
	e.awaitPrice(t, "store-graz", "2.30")
	t.Run("a store that is cut off looks after itself", e.offline)

	e.lyon.Heal(t)
	e.lyon.NAT(t)
	e.awaitReady(t, dearer, "store-lyon", "hq")
	e.awaitPrice(t, "store-lyon", "2.30")
	inLyon.AwaitLog(t, encoded("second-card-key"))
	e.sell(t, 5)
	e.awaitOutput(t, "hq", "..."+dearer+"...", "-n", "exclave-system", "get", "configmap", "exclave-status-hq-to-store-lyon", "-o", `jsonpath={.data.state\.json}`)
	if now := e.tillsAtHome(t); now != tills {
		t.Errorf("hq's tills were %s, and are %s", tills, now)
	}

	// What the watch has shown of Lyon, it would have shown of Leeds.
	e.leeds.Kubectl(t, "create", "secret", "generic", "last").OK(t)
	inLeeds.AwaitLog(t, "default/last")
	for _, sign := range []string{"checkout/", encoded("first-card-key"), encoded("second-card-key")} {
		if !strings.Contains(inLyon.Log(), sign) || strings.Contains(inLeeds.Log(), sign) {
			t.Errorf("want %q among the Secrets that store-lyon has ever had, and not among store-leeds's", sign)
		}
	}
	if logs := e.hq.Kubectl(t, "-n", "exclave-system", "logs", "-l", "app.kubernetes.io/name=exclave-reconciler", "--tail=-1").OK(t); strings.Contains(logs, edgeToken) {
		t.Errorf("the Git token is in the log:\n%s", logs)
	}
	t.Run("uninstall leaves only the manifests", e.uninstall)
}

// needCredentials has hq read Git over HTTP with a token, and the stores over SSH with a key.
func (e edge) needCredentials(t *testing.T) {
	e.Git.SetToken(edgeToken)
	t.Setenv("EXCLAVE_GIT_TOKEN", edgeToken)
	overSSH := fmt.Sprintf("%s --git-ssh-key=%s --git-known-hosts=%s --into $s", e.Git.SSHURL, e.Git.KeyFile, e.Git.KnownHostsFile)
	before, after, found := strings.Cut(e.readme, "$REPO --into $s")
	e.readme = before + overSSH + after
	if !found {
		t.Fatal("the README installs the stores in another way")
	}
}

func (e edge) uninstall(t *testing.T) {
	e.logf(t, "%s", e.shell(t, "exclave uninstall $REPO --cluster=hq,store-lyon,store-graz,store-leeds --force").OK(t))
	for _, c := range e.Clusters {
		lab.Eventually(t, "Exclave to be gone from "+c.Name, func() error {
			const kinds = "namespaces,nodes,clusterroles,clusterrolebindings,validatingadmissionpolicies,mutatingwebhookconfigurations"
			left := c.Kubectl(t, "get", kinds, "-o", "name").OK(t)
			return Want(!strings.Contains(left, "exclave"), "it has:\n%s", left)
		})
	}
	e.awaitPrice(t, "store-lyon", "2.30")
}

func (e edge) widen(t *testing.T, inForce string) {
	e.edit(t, "clusters/fleet.cue", `hosts: matchLabels: jurisdiction: "eu"`, `hosts: matchLabels: tier: "store" // wider`)
	e.follow(t, "Try to send the key abroad")
	for _, cluster := range []string{"hq", "store-graz", "store-leeds"} {
		e.awaitState(t, cluster, "to reject the commit", func(s clusterState) bool {
			return strings.Contains(s.Revision, inForce) && strings.Contains(s.Status.Behind, "card-data-stays-in-the-eu")
		})
	}
	// Nor does the key follow a pod that names the store's node itself.
	stray := e.hq.Kubectl(t, "-n", "checkout", "run", "stray", "--image="+lab.BusyboxImage, `--overrides={"spec":{"nodeName":"exclave-store-leeds"}}`)
	if refusal := stray.Exits(t, 1).Stderr; !strings.Contains(refusal, "no OffloadPolicy lets this namespace run on that virtual node") {
		t.Errorf("the stray pod was refused with: %s", refusal)
	}
}

func (e edge) offline(t *testing.T) {
	e.awaitState(t, "store-lyon", "to notice that Git is gone", func(s clusterState) bool { return s.Status.CutOff })
	e.lyon.Kubectl(t, "-n", "store", "patch", "configmap", "prices", "-p", `{"data": {"bread": "0.01"}}`).OK(t)
	e.awaitPrice(t, "store-lyon", "2.10")
	e.sell(t, 3)

	was := e.lyon.Kubectl(t, "-n", "checkout", "get", "pods", "-o", "jsonpath={.items[*].metadata.uid}").OK(t)
	e.lyon.Kubectl(t, "-n", "checkout", "delete", "pods", "--all", "--wait=false").OK(t)
	lab.Eventually(t, "the new agent to make the till again", func() error {
		got := e.lyon.Kubectl(t, "-n", "checkout", "get", "pods", "-o", "jsonpath={.items[*].status.phase} {.items[*].metadata.uid}")
		return Want(strings.HasPrefix(got.Stdout, "Running ") && !strings.Contains(got.Stdout, was), "%s", got)
	})
	e.awaitOutput(t, "store-lyon", "configmap/receipt-4 created", e.sale(4)...)
	// Home has given up on the node, and would by now evict a pod with the default tolerations.
	e.awaitOutput(t, "hq", "...node.kubernetes.io/unreachable...", "get", "node", "exclave-store-lyon", "-o", `jsonpath={.spec.taints[?(@.effect=="NoExecute")].key}`)
	e.follow(t, "Go offline")
}

// sale is the arguments with which kubectl makes one in a store, through the till's Service.
func (edge) sale(n int) []string {
	return []string{"-n", "checkout", "exec", "service/till", "--", "wget", "-qO-", fmt.Sprint("till/cgi-bin/sell?", n)}
}

// sell makes a sale in Lyon, with no second try.
func (e edge) sell(t *testing.T, n int) {
	t.Helper()
	if got := e.lyon.Kubectl(t, e.sale(n)...); got.Stdout != fmt.Sprintf("configmap/receipt-%d created\n", n) {
		t.Errorf("sale %d: %s", n, got)
	}
	e.logf(t, "sale %d", n)
}

func (e edge) awaitPrice(t *testing.T, store, price string) {
	t.Helper()
	e.awaitOutput(t, store, price, "-n", "store", "get", "configmap", "prices", "-o", "jsonpath={.data.bread}")
}

func (e edge) tillsAtHome(t *testing.T) string {
	t.Helper()
	return e.hq.Kubectl(t, "-n", "checkout", "get", "pods", "-l", "app=till", "-o", "jsonpath={.items[*].metadata.uid} {.items[*].metadata.deletionTimestamp}").OK(t)
}

// watchSecrets prints the name of every Secret that a store has from now on, and the value of its "key".
func (e edge) watchSecrets(t *testing.T, store *lab.Cluster) *lab.Process {
	t.Helper()
	return lab.Background(t, store.Command(lab.Tool(t, "kubectl"), "--context="+store.Name, "get", "secrets", "--all-namespaces", "--watch",
		"-o", `jsonpath={.metadata.namespace}/{.metadata.name} {.data.key}{"\n"}`))
}

func encoded(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }
