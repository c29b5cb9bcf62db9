// Package volumes_test writes real files to a host's volumes.
package volumes_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

type world struct {
	*lab.Lab
	home, east *lab.Cluster
	dir        string
}

func (w *world) apply(t *testing.T, state string, peered bool) {
	t.Helper()
	documents := []string{
		Document("Fleet", "test", "image: "+lab.ExclaveImage),
		Document("Cluster", "home", "runsPods: false, prune: Always"),
		Document("Cluster", "east", "hosting: {storageClass: disks}, prune: Always, state: "+state),
	}
	if peered {
		documents = append(documents,
			Document("Peering", "east", "home: home, hosts: {names: [east]}, agent: {runIn: External, replicas: 1}"),
			Document("OffloadPolicy", "notes", "home: home, namespaces: [notes], placement: HostsOnly, namespaceMapping: Prefixed, apiAccess: None"))
	}
	Apply(t, w.Lab, w.dir, documents...)
}

// visit brings the link up, and has a pod add a word to a file. It returns what the file then says.
func (w *world) visit(t *testing.T, word string) string {
	t.Helper()
	w.apply(t, "Active", true)
	agent := w.StartExclave(t, "agent", w.dir, "--peering", "east", "--address", lab.Gateway)
	AwaitSteering(t, w.home, "notes")
	if word == "first" {
		Create(t, w.home, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: notes, name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}")
	}
	Create(t, w.home, fmt.Sprintf(`apiVersion: v1
kind: Pod
metadata: {namespace: notes, name: %s}
spec:
  restartPolicy: Never
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers:
  - {name: main, image: %q, command: [sh, -ec, 'echo %[1]s >>/data/file; cp /data/file /dev/termination-log'], volumeMounts: [{name: data, mountPath: /data}]}
`, word, lab.BusyboxImage))
	pod := Await(t, w.home, "notes", word, Phase(corev1.PodSucceeded))
	w.home.Delete(t, "notes", "pod", word)
	AwaitGone(t, w.east, &corev1.Pod{}, "home-notes", word)
	agent.Signal(syscall.SIGTERM)
	agent.Wait(t)
	return strings.Join(strings.Fields(pod.Status.ContainerStatuses[0].State.Terminated.Message), " ")
}

func TestAFileOutlivesItsLink(t *testing.T) {
	l := lab.Up(t, lab.Options{Clusters: []lab.Spec{{Name: "home", NoNode: true}, {Name: "east"}}})
	w := &world{Lab: l, home: l.Cluster("home"), east: l.Cluster("east"), dir: t.TempDir()}
	w.east.AddStorage(t, "disks")
	written := "first"
	w.visit(t, written)

	for _, c := range []struct {
		word  string
		leave func()
	}{
		{"retired", func() { w.apply(t, "Retired", true) }},
		{"unpeered", func() { w.apply(t, "Active", false) }},
		{"uninstalled", func() { l.Exclave(t, "uninstall", w.dir).OK(t) }},
	} {
		lab.Eventually(t, "the link to be "+c.word, func() error {
			c.leave()
			for _, cluster := range l.Clusters {
				if left := cluster.Kubectl(t, "get", "nodes,clusterroles", "-l", "exclave.dev/link", "-o", "name").OK(t); left != "" {
					return fmt.Errorf("%s still has:\n%s", cluster.Name, left)
				}
			}
			return nil
		})
		if c.word == "uninstalled" {
			for _, cluster := range l.Clusters {
				AwaitGone(t, cluster, &corev1.Namespace{}, "", "exclave-system")
			}
		}
		written += " " + c.word
		if got := w.visit(t, c.word); got != written {
			t.Fatalf("the file says %q, and not %q", got, written)
		}
	}
}
