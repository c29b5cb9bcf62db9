package agent_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// startInEast makes a Deployment that may run in either host, while only east takes pods.
func (w *world) startInEast(t *testing.T, name string, replicas int) {
	t.Helper()
	Await(t, w.home, "", "exclave-east", NodeReady)
	w.home.Kubectl(t, "taint", "node", "exclave-west", "test=closed:NoSchedule").OK(t)
	Create(t, w.home, workload("Deployment", "moved", name, replicas, "containers: ["+container("main", forEver, "")+"]"))
	Await(t, w.home, "moved", name, available)
	w.home.Kubectl(t, "taint", "node", "exclave-west", "test-").OK(t)
	if n := len(Pods(t, w.east, "moved", "app="+name)); n != replicas {
		t.Fatalf("east has %d pods of %s", n, name)
	}
}

func (w *world) awaitInWest(t *testing.T, name string, replicas int) {
	t.Helper()
	lab.Eventually(t, name+" to run in west", func() error {
		ready := 0
		for _, pod := range Pods(t, w.home, "moved", "app="+name) {
			if pod.Spec.NodeName == "exclave-west" && Ready(&pod) == nil {
				ready++
			}
		}
		return Want(ready == replicas, "%d replicas do", ready)
	})
}

func (w *world) awaitOutOfEast(t *testing.T, name string, replicas int) {
	t.Helper()
	lab.Eventually(t, name+" to leave east", func() error {
		inEast, atHome := len(Pods(t, w.east, "moved", "app="+name)), len(Pods(t, w.home, "moved", "app="+name))
		return Want(inEast == 0 && atHome == replicas, "it has %d pods there, and %d at home", inEast, atHome)
	})
}

// awaitToken waits until the link to east has a token for one of its ends that was issued after a time.
func (w *world) awaitToken(t *testing.T, end string, after time.Time) {
	t.Helper()
	Await(t, w.east, "exclave-system", "exclave-link-home-to-east", func(secret *corev1.Secret) error {
		var credential struct{ Issued time.Time }
		must.Succeed(t, json.Unmarshal(secret.Data[end], &credential))
		return Want(credential.Issued.After(after), "its %s token dates from %v", end, credential.Issued)
	})
}

func (w *world) cut(t *testing.T) {
	w.startInEast(t, "web", 1)
	Create(t, w.home, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: kept, name: stays}, spec: {containers: [%s]}}", container("main", forEver, "")))
	atHome, stays := Await(t, w.home, "kept", "stays", Ready), Await(t, w.east, "kept", "stays", Ready)

	w.east.CutFrom(t, "home")
	// By then home has given up on the node, and its default tolerations have run out as well.
	w.awaitInWest(t, "web", 1)
	w.awaitToken(t, "host", time.Now().Add(5*time.Second))
	if old := Pods(t, w.east, "moved", "app=web"); len(old) != 1 || Ready(&old[0]) != nil {
		t.Errorf("the cut stopped the old pod in east: %+v", old)
	}

	w.east.Heal(t)
	w.awaitToken(t, "home", time.Now())
	w.awaitOutOfEast(t, "web", 1)
	Await(t, w.home, "", "exclave-east", NodeReady)
	if after := Await(t, w.home, "kept", "stays", Ready); after.UID != atHome.UID || after.DeletionTimestamp != nil {
		t.Error("home replaced or evicted the kept pod")
	}
	if after := Await(t, w.east, "kept", "stays", Ready); after.UID != stays.UID || after.Status.ContainerStatuses[0].ContainerID != stays.Status.ContainerStatuses[0].ContainerID {
		t.Error("the kept pod is not the one from before the cut")
	}
	w.home.Delete(t, "kept", "pods", "--all")
	awaitNothingLeft(t, w.east, "kept")
}

func (w *world) draining(t *testing.T) {
	w.startInEast(t, "shop", 2)
	Create(t, w.home, "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: moved, name: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: shop}}}}")
	pods := w.home.Clientset.CoreV1().Pods("moved")
	before, err := pods.List(t.Context(), metav1.ListOptions{LabelSelector: "app=shop"})
	must.Succeed(t, err)

	w.apply(t, "Draining")
	w.awaitInWest(t, "shop", 2)
	w.awaitOutOfEast(t, "shop", 2)

	// A watch from before the change replays every step of the move.
	history, err := pods.Watch(t.Context(), metav1.ListOptions{LabelSelector: "app=shop", ResourceVersion: before.ResourceVersion})
	must.Succeed(t, err)
	defer history.Stop()
	serving := map[string]bool{before.Items[0].Name: true, before.Items[1].Name: true}
	for gone := 0; gone < 2; {
		change := <-history.ResultChan()
		pod, ok := change.Object.(*corev1.Pod)
		if !ok {
			t.Fatalf("the history ends with %+v", change)
		}
		serving[pod.Name] = true
		if Ready(pod) != nil || pod.DeletionTimestamp != nil {
			delete(serving, pod.Name)
		}
		if len(serving) == 0 {
			t.Fatalf("no replica was Ready once %s was %s", pod.Name, change.Type)
		}
		if change.Type == watch.Deleted {
			gone++
		}
	}
}
