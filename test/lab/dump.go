package lab

import (
	"context"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/must"
)

// dump logs each whole cluster's nodes, pods and last events, and the end of each container's log.
func (l *Lab) dump(t testing.TB) {
	t.Helper()
	kubectl, err := l.tools.Find(context.Background(), "kubectl")
	must.Succeed(t, err)
	for _, c := range l.Clusters {
		get := func(args ...string) string {
			result := Run(t, c.Command(kubectl, c.kubectlArgs(append(args, "--all-namespaces", "--request-timeout=10s")...)...))
			return result.Stdout + result.Stderr
		}
		t.Logf("cluster %s:\n%s\n%s", c.Name, get("get", "nodes,pods", "--output=wide"), tail(get("events"), 30))
		c.dumpLogs(t)
	}
}

func (c *Cluster) dumpLogs(t testing.TB) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	pods, err := c.Clientset.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + c.Name + "-1"})
	if err != nil {
		t.Log(err)
		return
	}
	for _, pod := range pods.Items {
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			crashed := container.State.Waiting != nil && container.RestartCount > 0
			options := &corev1.PodLogOptions{Container: container.Name, TailLines: new(int64(60)), Previous: crashed}
			if log, err := c.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx); err == nil && len(log) > 0 {
				t.Logf("cluster %s, pod %s/%s, container %s:\n%s", c.Name, pod.Namespace, pod.Name, container.Name, log)
			}
		}
	}
}
