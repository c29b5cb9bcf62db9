package placer_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func (w *world) fragmentation(t *testing.T) {
	Create(t, w.home, pod("any", "wide-1", "labels: {of: wide}", spec("split: 3", "tolerations: [{operator: Exists}]")))
	w.places(t, "any", "of=wide", "west")
	Create(t, w.home, pod("any", "wide-2", "labels: {of: wide}", spec("split: 3", "")))
	if message := AwaitEvent(t, w.home, "any", "wide-2", "NoRoom"); !strings.Contains(message, "in east, no node that it may use is large enough; ") {
		t.Errorf("the event says %q", message)
	}
	for _, host := range []string{"east", "west"} {
		w.reports(t, host, "any", contract.PodUnplaced, "NoRoom")
	}
	w.remove(t, "any", "pod/wide-1")
	w.places(t, "any", "of=wide", "west")

	// A real kubelet starts the pod only once this ConfigMap is there.
	Await(t, w.west, "any", "exclave-bound-"+string(Await(t, w.home, "any", "wide-2", Ready).UID), Exists[corev1.ConfigMap])
}

const priorityClass = "---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: 100, preemptionPolicy: %s}\n"

func (w *world) order(t *testing.T) {
	Create(t, w.home, job("ranked", "first", 2, "", spec("rank: 1", "")))
	w.places(t, "ranked", "of=first", "west west")
	Create(t, w.home, job("ranked", "second", 3, "", spec("rank: 1", "")))
	w.places(t, "ranked", "of=second", "- east east")
	Create(t, w.home, fmt.Sprintf(priorityClass, "polite", "Never")+job("ranked", "third", 2, "", spec("rank: 1", "priorityClassName: polite")))
	w.places(t, "ranked", "of=third", "- -")
	w.remove(t, "ranked", "job/first")
	w.places(t, "ranked", "of=third", "west west")
	w.places(t, "ranked", "of=second", "- east east")
}

func (w *world) quota(t *testing.T) {
	Create(t, w.home, job("any", "capped", 4, "", spec("capped: 1", "")))
	w.places(t, "any", "of=capped", "- - east west")
}

func (w *world) preferHome(t *testing.T) {
	// As a weight, this wish would cancel the preference for home.
	const wish = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [{key: exclave.dev/host, operator: Exists}]}}]}}"
	Create(t, w.home, job("burst", "near", 3, "", spec("near: 1", wish)))
	w.places(t, "burst", "of=near", "east home-1 home-1")
	Create(t, w.home, job("burst", "plain", 1, "", spec("near: 1", "")))
	w.places(t, "burst", "of=plain", "east")
}

func (w *world) antiAffinity(t *testing.T) {
	const apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: exclave.dev/host, labelSelector: {matchLabels: {of: apart}}}]}}"
	Create(t, w.home, job("ranked", "apart", 3, "", spec("apart: 1", apart)))
	w.places(t, "ranked", "of=apart", "- east west")
}

func (w *world) preemption(t *testing.T) {
	Create(t, w.home, fmt.Sprintf(priorityClass, "urgent", "PreemptLowerPriority")+pod("any", "low", "labels: {of: low}", spec("urgent: 1", "")))
	w.places(t, "any", "of=low", "east")
	Create(t, w.home, pod("any", "high", "labels: {of: high}", spec("urgent: 1", "priorityClassName: urgent")))
	w.places(t, "any", "of=high", "east")
	AwaitGone(t, w.east, &corev1.Pod{}, "any", "low")
}

func (w *world) gangs(t *testing.T) {
	gang := func(name string, pods int) string { return job("any", name, pods, "job: "+name, spec("gang: 1", "")) }
	Create(t, w.home, gang("left", 4)+gang("right", 4))
	const inEast, inWest = "east east east east", "west west west west"
	left := w.places(t, "any", "job=left", inEast, inWest)
	w.places(t, "any", "job=right", map[string]string{inEast: inWest, inWest: inEast}[left])

	Create(t, w.home, gang("third", 4))
	w.places(t, "any", "job=third", "- - - -")
	if crossed := append(Pods(t, w.east, "any", "job=third"), Pods(t, w.west, "any", "job=third")...); len(crossed) > 0 {
		t.Errorf("%d pods of a group that waits are in hosts", len(crossed))
	}
	w.remove(t, "any", "job/left")
	w.places(t, "any", "job=third", left)

	reads := w.home.Audit(t, time.Time{}).To("jobs").Where(func(r lab.Request) bool { return r.Name == "right" && strings.Contains(r.User, "exclave-link-") })
	if len(reads) == 0 || len(reads) >= 4 {
		t.Errorf("the size of a group of four took %d requests", len(reads))
	}
}

func (w *world) podGroup(t *testing.T) {
	member := func(i int) string {
		return pod("hasty", fmt.Sprint("member-", i), "labels: {job: trio}, annotations: {scheduling.k8s.io/group-name: trio}", spec("member: 1", ""))
	}
	Create(t, w.home, "---\n{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {namespace: hasty, name: trio}, spec: {minMember: 3}}\n"+member(0)+member(1))
	Await(t, w.home, "hasty", "member-0", waits("GroupIncomplete"))
	Create(t, w.home, member(2))
	w.places(t, "hasty", "job=trio", "east east east")
	// West has room, and a later member follows its group all the same.
	Create(t, w.home, member(3))
	w.places(t, "hasty", "job=trio", "- east east east")
}

// spill has pods keep away from one of east's own, which no Room shows.
func (w *world) spill(t *testing.T) {
	const repels = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:" +
		" [{topologyKey: kubernetes.io/hostname, namespaceSelector: {}, labelSelector: {matchLabels: {unwelcome: here}}}]}}"
	Create(t, w.east, pod("default", "owner", "", spec("port: 1", repels)))
	Await(t, w.east, "default", "owner", Ready)
	Create(t, w.home, job("hasty", "sent", 2, "job: sent, unwelcome: here", spec("port: 1", ""))+job("either", "bound", 1, "unwelcome: here", spec("port: 1", "")))
	w.places(t, "hasty", "of=sent", "west west")
	w.places(t, "either", "of=bound", "west")
	for namespace, name := range map[string]string{"hasty": "sent", "either": "bound"} {
		if len(w.east.Audit(t, time.Time{}).To("pods").Where(func(r lab.Request) bool { return r.Verb == "delete" && strings.HasPrefix(r.Name, name+"-") })) == 0 {
			t.Errorf("%s never tried east", name)
		}
		Await(t, w.home, namespace, name, func(j *batchv1.Job) error {
			return Want(j.Status.Failed == 0 && j.Status.Ready != nil && *j.Status.Ready == *j.Spec.Parallelism, "its status is %+v", j.Status)
		})
	}
	for _, p := range Pods(t, w.home, "hasty", "of=sent") {
		AwaitEvent(t, w.home, "hasty", p.Name, "PlacingAgain") // It is the same pod.
		AwaitGone(t, w.east, &corev1.Pod{}, "hasty", p.Name)
	}
}

func (w *world) stockOut(t *testing.T) {
	Create(t, w.home, pod("ranked", "scarce-1", "labels: {of: scarce}", spec("scarce: 1", "")))
	Await(t, w.home, "ranked", "scarce-1", waits("WaitingInHost"))
	w.reports(t, "west", "ranked", contract.PodWaiting, "WaitingInHost")

	// A host pod that is lost before it could start is made again.
	lost := Await(t, w.west, "ranked", "scarce-1", Exists[corev1.Pod])
	must.Succeed(t, w.west.Clientset.CoreV1().Pods("ranked").Delete(t.Context(), "scarce-1", metav1.DeleteOptions{}))
	pending := Await(t, w.west, "ranked", "scarce-1", func(p *corev1.Pod) error { return Want(p.UID != lost.UID, "it is the same") })

	_, err := w.west.Clientset.CoreV1().Events("ranked").Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: "no-node"},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "ranked", Name: pending.Name, UID: pending.UID},
		Type:           corev1.EventTypeWarning, Reason: "FailedScaleUp", Message: "out of stock",
	}, metav1.CreateOptions{})
	must.Succeed(t, err)
	w.places(t, "ranked", "of=scarce", "east")
	AwaitGone(t, w.west, &corev1.Pod{}, "ranked", "scarce-1")

	Create(t, w.home, pod("ranked", "scarce-2", "", spec("scarce: 1", "")))
	if message := AwaitEvent(t, w.home, "ranked", "scarce-2", "NoRoom"); !strings.Contains(message, "in west, the host has lately failed to add a node") {
		t.Errorf("the event says %q", message)
	}
}

func (w *world) noChoice(t *testing.T) {
	since := time.Now()
	Create(t, w.home, job("single", "whole", 1, "", spec("crumb: 2", ""))+pod("single", "pinned", "", spec("crumb: 0", "nodeName: exclave-west")))
	Await(t, w.home, "single", "pinned", Ready)
	var waiting corev1.Pod
	lab.Eventually(t, "a pod that fits only the sum", func() error {
		for _, waiting = range Pods(t, w.home, "single", "of=whole") {
			return Want(waiting.Status.Reason == "NoNodeFits" && waiting.Status.Phase == corev1.PodPending, "its status is %+v", waiting.Status)
		}
		return Want(false, "there is none")
	})
	addNode(t, w.west, "west-3", map[string]int64{"crumb": 2})
	Await(t, w.home, "single", waiting.Name, Ready)
	edits := w.home.Audit(t, since).To("pods").Where(func(r lab.Request) bool {
		return r.Namespace == "single" && r.Verb == "patch" && strings.Contains(r.User, "exclave-link-")
	})
	if len(edits) > 0 || waiting.Labels[contract.PlacedByLabel] != "" {
		t.Errorf("the placer had a hand in it: %v\n%s", waiting.Labels, edits)
	}
}

// outlasts restarts the agent that places, which lives as long as the whole test.
func (w *world) outlasts(t, whole *testing.T) {
	Create(t, w.home, pod("any", "patient", "", spec("late: 1", ""))+pod("leaves", "left", "", spec("never: 1", "")))
	Await(t, w.home, "any", "patient", waits("NoRoom"))
	Await(t, w.home, "leaves", "left", waits("NoRoom"))
	w.agents["east"].Signal(syscall.SIGTERM)
	w.agents["east"].Wait(t)
	addNode(t, w.west, "west-4", map[string]int64{"late": 1})
	w.start(whole, "east")
	Await(t, w.home, "any", "patient", Ready)

	rest := policies()
	delete(rest, "leaves")
	w.apply(t, rest)
	Await(t, w.home, "leaves", "left", func(p *corev1.Pod) error {
		return Want(len(p.Spec.SchedulingGates) == 0, "it has %v", p.Spec.SchedulingGates)
	})
}
