package lab

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/must"
)

// Kill ends a pod's containers with SIGKILL, as the kernel does when memory runs out.
func (c *Cluster) Kill(t testing.TB, pod *corev1.Pod) {
	t.Helper()
	must.Succeed(t, c.Signal(t, pod, "KILL"))
}

// Signal sends a pod's containers a signal, such as STOP. It fails for one that is not running.
func (c *Cluster) Signal(t testing.TB, pod *corev1.Pod, signal string) (err error) {
	t.Helper()
	for _, container := range pod.Status.ContainerStatuses {
		ctr := exec.Command(filepath.Join(c.lab.tools.Cache, "deb", "usr", "bin", "ctr"), "--address", filepath.Join(c.dir, "containerd.sock"),
			"--namespace", "k8s.io", "tasks", "kill", "--signal", signal, strings.TrimPrefix(container.ContainerID, "containerd://"))
		err = errors.Join(err, Run(t, ctr).Err())
	}
	return err
}

// Stop kills some of a whole cluster's own programs, such as kube-apiserver or kubelet.
func (c *Cluster) Stop(t testing.TB, programs ...string) {
	t.Helper()
	Run(t, c.lab.sh(append([]string{"stop", c.Name}, programs...)...)).OK(t)
}

// Resume starts them again, in order. It waits until etcd and the API server are ready.
func (c *Cluster) Resume(t testing.TB, programs ...string) {
	t.Helper()
	Run(t, c.lab.sh(append([]string{"resume", c.Name}, programs...)...)).OK(t)
}

// SnapshotEtcd saves a whole cluster's etcd, for RestoreEtcd.
func (c *Cluster) SnapshotEtcd(t testing.TB) {
	t.Helper()
	Run(t, c.lab.sh("snapshot", c.Name)).OK(t)
}

// RestoreEtcd takes etcd back to the last snapshot, and its revision too. Stop the API server first.
func (c *Cluster) RestoreEtcd(t testing.TB) {
	t.Helper()
	c.Stop(t, "etcd")
	Run(t, c.lab.sh("restore", c.Name)).OK(t)
	c.Resume(t, "etcd")
}
