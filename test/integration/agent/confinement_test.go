package agent_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// readsOnlyItsOwn goes through all that the link has asked of both clusters so far.
func (w *world) readsOnlyItsOwn(t *testing.T) {
	for _, c := range []*lab.Cluster{w.home, w.east} {
		reads := c.Audit(t, time.Time{}).By(linkUser).Where(func(r lab.Request) bool { return r.Verb == "list" || r.Verb == "watch" })
		if everywhere := reads.To("pods").Where(func(r lab.Request) bool { return r.Namespace == "" }); len(everywhere) > 0 || len(reads.To("pods")) == 0 {
			t.Errorf("in %s it must list pods, and by namespace:\n%s", c.Name, everywhere)
		}
		withMetadata := reads.To("secrets").Where(func(r lab.Request) bool {
			return !strings.Contains(r.URI, "includeObject=None") && (c == w.home || !strings.Contains(r.URI, "home-to-east"))
		})
		if len(withMetadata) > 0 || len(reads.To("secrets")) == 0 {
			t.Errorf("in %s it must list Secrets, and others' only by name:\n%s", c.Name, withMetadata)
		}
	}
}

// busyCordon shows that home keeps room for the pods that it still counts.
func (w *world) busyCordon(t *testing.T) {
	Create(t, w.home, pod("apps", "training", "", "", "resources: {limits: {example.com/fpga: 1}}"))
	Await(t, w.home, "apps", "training", Ready)
	w.east.Kubectl(t, "cordon", "big").OK(t)
	Await(t, w.home, "", eastNode, offers("example.com/fpga", "1"))
	w.home.Delete(t, "apps", "pod", "training")
	Await(t, w.home, "", eastNode, offers("example.com/fpga", "0"))
	w.east.Kubectl(t, "uncordon", "big").OK(t)
	Await(t, w.home, "", eastNode, offers("example.com/fpga", "2"))
}

func (w *world) hostsNamespace(t *testing.T) {
	must.Succeed(t, w.east.CreateNamespace(t.Context(), "theirs"))
	fleet := w.documents("{mode: Aggregate}", Document("OffloadPolicy", "theirs", "home: home, namespaces: [theirs], placement: HostsOnly"))
	Write(t, w.dir, fleet...)
	w.Exclave(t, "apply", w.dir, "--wait=false").Exits(t, 1)
	Create(t, w.home, pod("theirs", "waits", "", "nodeName: "+eastNode, "")+pod("apps", "runs", "", "", ""))
	Await(t, w.home, "theirs", "waits", func(p *corev1.Pod) error {
		return Want(p.Status.Reason == "NamespaceRefused" && strings.Contains(p.Status.Message, "hosting.namespaces"), "its status is %+v", p.Status)
	})
	Await(t, w.home, "apps", "runs", Ready)

	Create(t, w.home, pod("theirs", "leaves", "", "nodeName: "+eastNode, ""))
	must.Succeed(t, w.home.Clientset.CoreV1().Pods("theirs").Delete(t.Context(), "leaves", metav1.DeleteOptions{}))
	AwaitGone(t, w.home, &corev1.Pod{}, "theirs", "leaves")

	for i := range fleet {
		fleet[i] = strings.Replace(fleet[i], Document("Cluster", "east", ""), Document("Cluster", "east", "hosting: {namespaces: [theirs]}"), 1)
	}
	Apply(t, w.Lab, w.dir, fleet...)
	Await(t, w.home, "theirs", "waits", Ready)
}

// forgottenNamespace has home take a namespace from the link while its pod still runs in the host, as after a cut.
// The next agent lasts as long as the whole test.
func (w *world) forgottenNamespace(t, whole *testing.T) {
	w.agent.Kill()
	must.Succeed(t, w.home.Clientset.CoreV1().Pods("theirs").Delete(t.Context(), "waits", *metav1.NewDeleteOptions(0)))
	w.home.Delete(t, "exclave-system", "configmap", "exclave-status-home-to-east")
	w.apply(t, "{mode: Aggregate}")
	Await(t, w.east, "theirs", "waits", settled)
	w.agent = w.start(whole, "main", "--lease-duration=4s")
	AwaitGone(t, w.east, &corev1.Pod{}, "theirs", "waits")
}

func (w *world) noTermAccount(t *testing.T) {
	w.east.Delete(t, "exclave-system", "serviceaccount", "exclave-term-home-to-east")
	lab.Eventually(t, "the host to take no pod of the link's", func() error {
		trial := w.east.Kubectl(t, "-n", "apps", "run", "trial", "--image=app:1", "--labels=exclave.dev/link=home-to-east", "--dry-run=server", "--as="+linkUser)
		return Want(strings.Contains(trial.Stderr, "exclave-link-terms"), "%s", trial)
	})
	Create(t, w.home, pod("apps", "fenced", "", "", ""))
	AwaitEvent(t, w.home, "apps", "fenced", "NoTermAccount")
	AwaitGone(t, w.east, &corev1.Pod{}, "apps", "fenced")
	w.apply(t, "{mode: Aggregate}")
	Await(t, w.home, "apps", "fenced", Ready)
}
