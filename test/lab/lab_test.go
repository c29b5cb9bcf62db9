package lab_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/test/lab"
)

func TestControlPlanes(t *testing.T) {
	l := lab.Start(t, lab.Options{Clusters: []lab.Spec{{Name: "bare", Proxied: true}, {Name: "full", Controllers: true, Scheduler: true}}})
	bare, full := l.Cluster("bare"), l.Cluster("full")
	asExclave := kubernetes.NewForConfigOrDie(bare.ExclaveConfig).CoreV1().ConfigMaps("default")

	t.Run("only Exclave's requests are audited", func(t *testing.T) {
		since := time.Now()
		bare.Kubectl(t, "create", "configmap", "by-the-test").OK(t)
		for _, dryRun := range [][]string{{metav1.DryRunAll}, nil} {
			if _, err := asExclave.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "mine"}}, metav1.CreateOptions{DryRun: dryRun}); err != nil {
				t.Fatal(err)
			}
		}
		lab.Eventually(t, "two requests, one a write", func() error {
			all := bare.Audit(t, since)
			if writes := all.By(lab.ExclaveUser).To("configmaps").Writes(); len(all) != 2 || len(writes) != 1 || writes[0].Name != "mine" {
				return fmt.Errorf("got %s", all)
			}
			return nil
		})
		full.Kubectl(t, "get", "configmap", "mine").Exits(t, 1)
	})

	t.Run("a stall holds Exclave, and not the test", func(t *testing.T) {
		bare.Proxy.Stall()
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		if _, err := asExclave.List(ctx, metav1.ListOptions{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("through a stalled proxy: %v", err)
		}
		bare.Kubectl(t, "get", "namespaces").OK(t)
		bare.Proxy.Resume()
		if _, err := asExclave.List(t.Context(), metav1.ListOptions{}); err != nil {
			t.Error(err)
		}
	})

	full.AddStandIn(t, lab.StandIn{Name: "node", ReportPods: true})
	t.Run("a stand-in takes pods", func(t *testing.T) {
		full.Kubectl(t, "create", "deployment", "web", "--image=none").OK(t)
		full.Kubectl(t, "rollout", "status", "deployment/web", "--timeout=2m").OK(t)
	})

	t.Run("a deletion ends when a StatefulSet has replaced the pod", func(t *testing.T) {
		full.Apply(t, `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: none}]}}}}`)
		uid := func() string {
			return full.Kubectl(t, "get", "pod/db-0", "--ignore-not-found", "--output=jsonpath={.metadata.uid}").OK(t)
		}
		// The race that stops kubectl does not come every time.
		for range 10 {
			lab.Eventually(t, "the pod", func() error { return full.Kubectl(t, "wait", "--for=condition=Ready", "pod/db-0").Err() })
			old := uid()
			full.Delete(t, "default", "pod/db-0")
			if uid() == old {
				t.Fatal("the pod is still there")
			}
		}
	})

	t.Run("exclave runs", func(t *testing.T) {
		l.Exclave(t, "--no-such-flag").Exits(t, 2)
	})
}

func TestKilledTestLeavesNothing(t *testing.T) {
	if os.Getenv("LAB_VICTIM") != "" {
		l := lab.Start(t, lab.Options{Clusters: lab.Named("a"), NoBinary: true})
		fmt.Printf("dir=%s server=%s\n", l.Dir, l.Cluster("a").Config.Host)
		time.Sleep(time.Minute)
		return
	}
	lab.Tool(t, "kube-apiserver")
	lab.Lock(t)
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "LAB_VICTIM=1", "TMPDIR="+t.TempDir())
	victim := lab.Background(t, cmd)
	victim.AwaitLog(t, "server=")
	found := regexp.MustCompile(`dir=(\S+) server=(\S+)`).FindStringSubmatch(victim.Log())
	victim.Kill()
	lab.Eventually(t, "the lab to go", func() error {
		if _, err := os.Stat(found[1]); err == nil {
			return errors.New("its folder is there")
		}
		listener, err := net.Listen("tcp", strings.TrimPrefix(found[2], "https://"))
		if err != nil {
			return err
		}
		return listener.Close()
	})
}
