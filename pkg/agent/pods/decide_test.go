package pods

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/exclave-dev/exclave/pkg/contract"
)

func TestDecide(t *testing.T) {
	const (
		recorded = `conditions: [{type: exclave.dev/Offloaded, status: "True"}]`
		deleting = `deletionTimestamp: "2026-01-01T00:00:00Z"`
		ours     = "annotations: {exclave.dev/home-uid: home-uid}"
		waiting  = `status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, lastTransitionTime: "2026-01-01T00:00:00Z"}]}`
		ofJob    = "ownerReferences: [{apiVersion: batch/v1, kind: Job, controller: true}]"
		onTrial  = "annotations: {exclave.dev/home-uid: home-uid, exclave.dev/sent-for: exclave-east}"
	)
	sentBy := func(policy, state string) string {
		return fmt.Sprintf(`metadata: {labels: {exclave.dev/placed-by: %q, exclave.dev/sent-to: a-link},
  annotations: {exclave.dev/assignment: '{"pod":"home-uid","state":%q,"node":"exclave-east"}'}}`, policy, state)
	}
	sent := func(state string) string { return sentBy("shop", state) }
	ownedBy := func(kind string) string {
		return "metadata: {ownerReferences: [{kind: " + kind + ", controller: true}]}, spec: {restartPolicy: Always}"
	}
	for _, c := range []struct {
		name, home, host string
		want             action
	}{
		{"new", "", "", create},
		{"made, and not yet recorded", "", "metadata: {" + ours + "}", follow},
		{"an earlier pod has its name", "", "metadata: {annotations: {exclave.dev/home-uid: earlier}}", evictOrphan},
		{"a Job's pod vanished", "spec: {restartPolicy: Never}, status: {" + recorded + "}", "", conclude},
		{"its condition was wiped", "spec: {restartPolicy: Never}, status: {containerStatuses: [{name: main}]}", "", conclude},
		{"a ReplicaSet's pod vanished", ownedBy("ReplicaSet") + ", status: {" + recorded + "}", "", conclude},
		{"a StatefulSet's pod vanished", ownedBy("StatefulSet") + ", status: {" + recorded + "}", "", create},
		{"a StatefulSet's pod was evicted in the host", ownedBy("StatefulSet"), "metadata: {" + ours + "}, status: {phase: Failed}", replace},
		{"finished, and its host pod went", "status: {phase: Succeeded, " + recorded + "}", "", rest},
		{"refused for good", "status: {phase: Failed}", "", rest},
		{"a replica that was refused long ago", ownedBy("ReplicaSet") + ", status: {phase: Failed}", "", conclude},
		{"failed at home, and still running", "status: {phase: Failed}", "metadata: {" + ours + "}, status: {phase: Running}", stop},
		{"deleted", "metadata: {" + deleting + "}", "metadata: {" + ours + "}", stop},
		{"deleted before it was made", "metadata: {" + deleting + "}", "", conclude},
		{"waiting for room", "status: {phase: Pending}", "metadata: {" + ours + "}, " + waiting, follow},
		{"being placed again", "status: {reason: PlacingAgain, " + recorded + "}", "", dismiss},
		{"sent", sent("Sent"), "", create},
		{"sent by no placer", sentBy("", "Sent"), "", abandon},
		{"on trial under a policy that has been renamed", sentBy("old", "ScheduledInHost"), "metadata: {" + onTrial + "}", abandon},
		{"half dismissed before it was made", "metadata: {" + ofJob + "}, status: {reason: PlacingAgain}", "", dismiss},
		{"bound after it left another host", "metadata: {" + ofJob + ", finalizers: [batch.kubernetes.io/job-tracking]}, status: {reason: PlacingAgain}", "", create},
		{"a bare pod that left another host", "status: {reason: PlacingAgain}", "", create},
		{"on trial", sent("Sent"), "metadata: {" + onTrial + "}", watchTrial},
		{"recalled", sent("Recalled"), "metadata: {" + onTrial + "}", evictOrphan},
		{"lost on trial", sent("Sent"), "metadata: {" + onTrial + ", " + deleting + "}", remake},
		{"bound after its trial", "", "metadata: {" + onTrial + "}", follow},
		{"bound to another pool", "", "metadata: {annotations: {exclave.dev/home-uid: home-uid, exclave.dev/sent-for: exclave-east-gpu}}", evictOrphan},
		{"lost after it could start", "status: {" + recorded + "}", "metadata: {" + onTrial + ", " + deleting + "}", follow},
	} {
		var host *corev1.Pod
		if c.host != "" {
			host = parse[corev1.Pod](t, "{"+c.host+"}")
		}
		in := onAggregate(t, "{"+c.home+"}")
		if in.Home.Labels[contract.SentToLabel] != "" {
			in.Home.Spec.NodeName = ""
		}
		if got := decide(in, host, time.Date(2026, 1, 1, 1, 0, 0, 0, time.UTC)); got != c.want {
			t.Errorf("%s: decided to %s, and not to %s", c.name, got, c.want)
		}
	}
}

func TestAKeptPodIsNotHeldToANodeThatHasGone(t *testing.T) {
	in := input(t, "{mode: PerNode}", "a.east", `{metadata: {ownerReferences: [{kind: StatefulSet, controller: true}]},
  spec: {restartPolicy: Always}, status: {phase: Running, containerStatuses: [{name: main}]}}`)
	restored := parse[corev1.Pod](t, `{metadata: {annotations: {exclave.dev/home-uid: home-uid}}, status: {conditions: [{type: PodScheduled, reason: Unschedulable}]}}`)
	same(t, "while its node is there", follow, decide(in, restored, time.Now()))
	in.nodeClosed = true
	same(t, "once restored", giveUp, decide(in, restored, time.Now()))
	same(t, "before that", conclude, decide(in, nil, time.Now()))
}

func TestAdmit(t *testing.T) {
	in := onAggregate(t, "metadata: {ownerReferences: [{kind: DaemonSet, controller: true}]}")
	refused(t, admit(in), "NotAllowed", "PerNode")
	in = onAggregate(t, "{}")
	in.Link.Host.State = contract.Cordoned
	refused(t, admit(in), "HostClosed", "Cordoned")
	in = onAggregate(t, "{}")
	in.Offload.Leaving = true
	refused(t, admit(in), "HostClosed", "Git no longer")
	in = onAggregate(t, `status: {conditions: [{type: exclave.dev/Offloaded, status: "True"}]}`)
	in.Offload.PodSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"other": "pods"}}
	same(t, "a pod that is restored", nil, admit(in))
	in.Home.Spec.NodeName = ""
	refused(t, admit(in), "NotAllowed", "other=pods")
}

func TestMergeStatus(t *testing.T) {
	in := onAggregate(t, `
metadata: {generation: 4}
spec: {containers: [{name: main}], readinessGates: [{conditionType: gate}]}
status: {phase: Pending, qosClass: BestEffort, conditions: [{type: PodScheduled, status: "True"}, {type: gate, status: "False"}]}`)
	host := parse[corev1.Pod](t, `
status:
  phase: Running
  qosClass: Burstable
  observedGeneration: 9
  podIP: 10.0.0.1
  hostIP: 10.1.0.1
  hostIPs: [{ip: 10.1.0.1}, {ip: "fd00::1"}]
  conditions: [{type: Ready, status: "True"}, {type: ContainersReady, status: "True"}, {type: hosts-own, status: "True"}]
  containerStatuses: [{name: injected}, {name: main, restartCount: 2}]`)
	status := mergeStatus(in.Link, in.Home, host, metav1.Time{})
	same(t, "status", *parse[corev1.PodStatus](t, `
phase: Running
qosClass: BestEffort
observedGeneration: 4
hostIP: 10.1.0.1
hostIPs: [{ip: 10.1.0.1}, {ip: "fd00::1"}]
containerStatuses: [{name: main, restartCount: 2}]
conditions:
  - {type: PodScheduled, status: "True"}
  - {type: gate, status: "False"}
  - {type: exclave.dev/Offloaded, status: "True", reason: Created, message: the pod is in east}
  - {type: ContainersReady, status: "True"}
  - {type: Ready, status: "False", reason: ReadinessGatesNotReady, message: readiness gate "gate" is not True}`), status)

	in.Home.Status = status
	same(t, "a second merge", status, mergeStatus(in.Link, in.Home, host, metav1.Now()))
	same(t, "hostIP while it is restored", "10.1.0.1", mergeStatus(in.Link, in.Home, &corev1.Pod{}, metav1.Now()).HostIP)
	in.Link.Network = contract.Routed
	same(t, "the address under Routed", "10.0.0.1", mergeStatus(in.Link, in.Home, host, metav1.Now()).PodIP)
}

func TestAPodThatEndedBeforeItVanishedKeepsItsOutcome(t *testing.T) {
	in := onAggregate(t, "{spec: {containers: [{name: main}]}, status: {phase: Running, containerStatuses: [{name: main, state: {running: {}}}]}}")
	last := parse[corev1.Pod](t, "status: {phase: Succeeded, containerStatuses: [{name: main, state: {terminated: {exitCode: 0}}}]}")
	same(t, "with a last sight", corev1.PodSucceeded, lostStatus(in.Link, in.Home, last, metav1.Now()).Phase)
	lost := lostStatus(in.Link, in.Home, nil, metav1.Now())
	same(t, "with none", corev1.PodFailed, lost.Phase)
	same(t, "its container", "ContainerStatusUnknown", lost.ContainerStatuses[0].State.Terminated.Reason)
}

func TestLedgerAdmitsExactlyWhatFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const quota = 10
		l := newQuotaTracker(&contract.Link{Quota: corev1.ResourceList{"requests.cpu": *resource.NewQuantity(quota, resource.DecimalSI)}})
		held := map[types.UID]int64{}
		for range 50 {
			uid, cpu := rapid.SampledFrom([]types.UID{"a", "b", "c", "d"}).Draw(t, "pod"), rapid.Int64Range(0, 7).Draw(t, "cpu")
			if cpu == 0 {
				l.record(uid, nil)
				delete(held, uid)
				continue
			}
			after := cpu - held[uid]
			for _, amount := range held {
				after += amount
			}
			err := l.reserve(uid, &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": *resource.NewQuantity(cpu, resource.DecimalSI)}},
			}}}})
			if (err == nil) != (after <= quota) {
				t.Fatalf("a total of %d gave %v", after, err)
			} else if err == nil {
				held[uid] = cpu
			}
		}
	})
}
