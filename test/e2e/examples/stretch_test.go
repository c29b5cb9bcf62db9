package examples

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

var losses = flag.Int("losses", 1, "how many of the stretch example's three datacentres to lose in turn")

// The example's own timers.
const stretchNodeGrace, stretchRescheduleAfter = 15 * time.Second, 30 * time.Second

// stretch is that example, whose cluster `app` runs in the pods of the lab's three.
type stretch struct {
	*example
	appKubeconfig, kubectl string
}

func TestStretch(t *testing.T) {
	l := lab.Up(t, lab.Options{Clusters: lab.Named("dc-a", "dc-b", "dc-c"), KubectlImage: true})
	keys := filepath.Join(t.TempDir(), "keys")
	s := stretch{example: publish(t, l, "stretch"), appKubeconfig: filepath.Join(keys, "kubeconfig"), kubectl: lab.Tool(t, "kubectl")}
	t.Setenv("KEYS", keys)
	t.Setenv("DCS", "dc-a dc-b dc-c")
	l.Kubeconfig += string(os.PathListSeparator) + s.appKubeconfig
	t.Cleanup(func() { s.dumpIfFailed(t) })
	l.LoadControlPlaneImages(t)
	for _, dc := range l.Clusters {
		dc.AddStorage(t, "local")
	}
	client, err := os.ReadFile("testdata/stretch-client.yaml")
	must.Succeed(t, err)
	s.Git.Commit(t, gitserver.Files{"apps/shop/client.yaml": string(client)})

	s.follow(t, "Start the control plane")
	s.follow(t, "Install")
	s.awaitCalm(t)
	s.checkSpread(t)

	for i, lost := range l.Clusters[:*losses] {
		t.Run("without "+lost.Name, func(t *testing.T) { s.lose(t, lost, l.Clusters[(i+1)%3], l.Clusters[(i+2)%3]) })
		s.awaitCalm(t)
	}
	t.Run("all cut from each other", s.isolate)
	t.Run("move", s.move)
}

// checkSpread finds one replica in each datacentre, on a volume of that datacentre's.
func (s stretch) checkSpread(t *testing.T) {
	for i, dc := range s.Clusters {
		pod := dc.Kubectl(t, "-n", "shop", "get", "pods", "-l", "app=stock", "-o", "jsonpath={.items[*].metadata.name}").OK(t)
		s.awaitOutput(t, dc.Name, "data-"+pod+" Bound local", "-n", "shop", "get", "pvc", "--no-headers",
			"-o", "custom-columns=NAME:metadata.name,STATUS:status.phase,CLASS:spec.storageClassName")
		// This goes through one datacentre's API server to another's agent.
		if got := s.app(t, s.Clusters[(i+1)%3], "exec", pod, "--", "cat", "/data/index.html"); got.Stdout != fmt.Sprintf("%s on %s-1.%[2]s\n", pod, dc.Name) {
			t.Errorf("%s should be the one replica in %s: %s", pod, dc.Name, got)
		}
	}
}

// lose cuts one datacentre from everything, Git included.
func (s stretch) lose(t *testing.T, lost, caller, other *lab.Cluster) {
	client := s.startCalling(t, caller, 2*time.Second)
	client.awaitStreak(t, 1, time.Now().Add(time.Minute))
	lost.Cut(t)
	client.forget()
	deadline := time.Now().Add(2 * time.Minute)
	s.logf(t, "cut %s", lost.Name)

	// The Job needs a reconciler, a controller manager, a scheduler and an agent.
	name := "without-" + lost.Name
	commit := s.Git.Commit(t, gitserver.Files{
		"control-plane/member/commit.yaml": fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: commit}, data: {made: %s}}`, name),
		"apps/shop/" + name + ".yaml": fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: shop}, spec: {template: {spec: {
			restartPolicy: Never, nodeSelector: {exclave.dev/host: %s}, containers: [{name: job, image: "%s", command: ["true"]}]}}}}`, name, other.Name, lab.BusyboxImage),
	})
	client.awaitStreak(t, 100, deadline)
	s.logf(t, "100 calls in a row to each from %s; failures before: %v", caller.Name, client.failures())
	client.stop(t)
	lab.Within(t, time.Until(deadline), "the commit's Job to complete", func() error {
		got := s.app(t, caller, "get", "job", name, "-o", "jsonpath={.status.succeeded}")
		return Want(got.Stdout == "1", "%s", got)
	})
	s.awaitWritten(t, commit, caller.Name, other.Name)
	if time.Now().After(deadline) {
		t.Error("the commit took over two minutes to land")
	}
	if got := lost.Kubectl(t, "get", "configmap", "commit", "-o", "jsonpath={.data.made}"); got.Stdout == name {
		t.Errorf("the commit reached %s, so it was not cut", lost.Name)
	}
	if lost.Name == "dc-a" {
		s.follow(t, "Lose a datacentre")
	}

	lost.Heal(t)
	s.awaitWritten(t, commit, lost.Name)
}

// isolate takes the control plane's quorum away, for longer than it would wait for a silent node's pods.
func (s stretch) isolate(t *testing.T) {
	before := s.running(t)
	a, b, c := s.Clusters[0], s.Clusters[1], s.Clusters[2]
	a.CutFrom(t, b.Name)
	a.CutFrom(t, c.Name)
	b.CutFrom(t, c.Name)
	s.logf(t, "cut all three, with %d containers running", len(before))
	cut, outlasted := time.Now(), time.After(stretchNodeGrace+stretchRescheduleAfter+2*time.Second)
	for _, dc := range s.Clusters {
		lab.Eventually(t, "the member in "+dc.Name+" to lose its quorum", func() error {
			return Want(s.app(t, dc, "get", "--raw=/readyz").Code != 0, "it is ready")
		})
	}
	<-outlasted
	s.checkStillRunning(t, before)

	a.Heal(t)
	b.Heal(t)
	healed := time.Now()
	s.logf(t, "healed")
	// A new leader gives each node the grace period afresh. After that, only a taint leads to an eviction.
	lab.Eventually(t, "a controller manager to have judged every node", func() error {
		got := s.app(t, a, "-n", "kube-system", "get", "lease", "kube-controller-manager", "-o", "jsonpath={.spec.acquireTime}")
		since, err := time.Parse(time.RFC3339, got.Stdout)
		// It dates the Lease from when its request began, which may be before the healing.
		return Want(err == nil && since.After(cut) && min(time.Since(since), time.Since(healed)) > stretchNodeGrace+5*time.Second, "%s", got)
	})
	s.awaitCalm(t)
	s.checkStillRunning(t, before)
}

// move takes the Deployment out of dc-a and into dc-c, while a client in each of the two calls it.
func (s stretch) move(t *testing.T) {
	from, to := s.Cluster("dc-a"), s.Cluster("dc-c")
	clients := []*stretchClient{s.startCalling(t, from, 10*time.Second), s.startCalling(t, to, 10*time.Second)}
	for _, client := range clients {
		client.awaitStreak(t, 10, time.Now().Add(time.Minute))
		client.forget()
	}
	s.edit(t, "apps/shop/web.yaml", "values: [a, b]", "values: [b, c]")
	s.follow(t, "Move a Deployment")
	s.awaitOutput(t, from.Name, "", "-n", "shop", "get", "pods", "-l", "app=web", "-o", "name")
	for _, client := range clients {
		client.awaitStreak(t, client.streak()+20, time.Now().Add(time.Minute))
		client.stop(t)
		s.logf(t, "%d calls in a row to each from %s", client.streak(), client.dc.Name)
		if failures := client.failures(); len(failures) > 0 {
			t.Errorf("calls from %s failed: %v", client.dc.Name, failures)
		}
	}
	if answers := strings.Join(clients[0].lines(), "\n"); !strings.Contains(answers, "web on dc-a") || !strings.Contains(answers, "web on dc-c") {
		t.Error("the client was not answered from both the old datacentre and the new")
	}
}
