package gpus_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

const relay = "relay-home-to-spot"

func offers(gpus int64) func(*corev1.Node) error {
	return func(node *corev1.Node) error {
		got := node.Status.Allocatable[gpu]
		return Want(got.Value() == gpus, "it offers %s GPUs", &got)
	}
}

// hasRoom is the check of a node's free GPUs, on each host node that has any, and of how many nodes can be added.
func hasRoom(want string) func(*corev1.Node) error {
	return func(node *corev1.Node) error {
		room, _ := contract.RoomOf(node)
		free, addable := []string{}, 0
		for _, kind := range room.Kinds {
			addable += kind.Addable
			for _, shape := range kind.Free {
				if gpus, has := shape.Resources[gpu]; has {
					free = append(free, slices.Repeat([]string{gpus.String()}, shape.Nodes)...)
				}
			}
		}
		return Want(fmt.Sprintf("free %s, addable %d", free, addable) == want, "its room is %s", room)
	}
}

func unschedulable(pod *corev1.Pod) error {
	return Want(slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }), "it has %+v", pod.Status)
}

func (w *world) awaitEmptyHost(t *testing.T) {
	t.Helper()
	lab.Eventually(t, "spot to have no pods and no nodes", func() error {
		nodes, err := w.spot.Clientset.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		Must(t, err)
		pods := Pods(t, w.spot, "", "")
		return Want(len(nodes.Items)+len(pods) == 0, "it has %d nodes and %d pods", len(nodes.Items), len(pods))
	})
}

func (w *world) atZero(t *testing.T) {
	if node := Await(t, w.home, "", inStock, offers(6)); node.Labels["gpu"] != "h100" {
		t.Errorf("its labels are %v", node.Labels)
	}
	Await(t, w.home, "", inStock, hasRoom("free [], addable 2"))
	asleep := func(set *appsv1.StatefulSet) error {
		return Want(*set.Spec.Replicas == 0, "it has %d replicas", *set.Spec.Replicas)
	}
	Await(t, w.spot, contract.Namespace, relay, asleep)
	w.awaitEmptyHost(t)
	// A relay that sleeps is no drift.
	w.Exclave(t, "diff", w.dir, "--cluster=spot").OK(t)

	asLink := kubernetes.NewForConfigOrDie(w.spot.AccountConfig(t, contract.Namespace, contract.LinkName("home-to-spot")))
	lab.Eventually(t, "the host to limit the relay's size", func() error {
		_, err := asLink.AppsV1().StatefulSets(contract.Namespace).Patch(t.Context(), relay, types.MergePatchType, []byte(`{"spec":{"replicas":3}}`),
			metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, "scale")
		return Want(strings.Contains(fmt.Sprint(err), "only up to agent.replicas"), "got %v", err)
	})
}

func (w *world) fromZero(t *testing.T) {
	w.awaitEmptyHost(t)
	Create(t, w.home, pod("train", "first", trainer("h100", 3)))
	waiting := Await(t, w.spot, "train", "first", unschedulable)
	if !slices.ContainsFunc(waiting.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == "exclave-relay-up" }) {
		t.Errorf("nothing keeps it from starting before the relay: %v", waiting.Spec.Volumes)
	}
	Await(t, w.spot, contract.Namespace, relay+"-1", unschedulable)

	autoscaler := &lab.Autoscaler{MaxNodes: 2, Template: lab.StandIn{
		Name: "h100", ReportPods: true, Labels: map[string]string{"gpu": "h100"}, Capacity: corev1.ResourceList{gpu: resource.MustParse("4")},
		Taints: []corev1.Taint{{Key: gpu, Effect: corev1.TaintEffectNoSchedule}},
	}}
	w.spot.Autoscale(t, autoscaler)
	Await(t, w.home, "train", "first", Ready)
	Await(t, w.spot, contract.Namespace, relay+"-1", Ready)
	Await(t, w.home, "", inStock, hasRoom("free [1], addable 1"))

	// A second node would hold this one, and the quota does not.
	Create(t, w.home, pod("train", "too-many", "nodeName: "+inStock+", "+trainer("h100", 4)))
	if message := AwaitEvent(t, w.home, "train", "too-many", "OverQuota"); !strings.Contains(message, "quota of 6") {
		t.Error(message)
	}
	w.home.Delete(t, "train", "pod", "too-many")
	w.home.Delete(t, "train", "pod", "first")

	w.awaitEmptyHost(t)
	if autoscaler.Added() != 1 {
		t.Errorf("one pod took %d nodes", autoscaler.Added())
	}
	Must(t, NodeReady(Await(t, w.home, "", inStock, hasRoom("free [], addable 2"))))
}

// standingNode gives the host a small system node, beside a node of a pool.
func (w *world) standingNode(t *testing.T) {
	w.spot.AddStandIn(t, lab.StandIn{Name: "large", ReportPods: true, Labels: map[string]string{"gpu": "h100"}, Capacity: corev1.ResourceList{
		gpu: resource.MustParse("4"), "cpu": resource.MustParse("96"),
	}})
	w.spot.AddStandIn(t, lab.StandIn{Name: "system", ReportPods: true, Capacity: corev1.ResourceList{"cpu": resource.MustParse("2")}})
	for _, name := range contract.RelayPods("home-to-spot", 2) {
		if node := Await(t, w.spot, contract.Namespace, name, Ready).Spec.NodeName; node != "system" {
			t.Errorf("%s keeps the node %s", name, node)
		}
	}
}
