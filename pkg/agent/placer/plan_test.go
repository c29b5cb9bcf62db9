package placer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// where says of each pod which node it is on, has been offered (?) or was sent for (>), or else why it waits.
func (w *world) where() string {
	var all []string
	for _, p := range w.pods {
		switch a := contract.AssignmentOf(p.Pod); {
		case p.Spec.NodeName != "":
			all = append(all, p.Spec.NodeName)
		case a.State == contract.Offered:
			all = append(all, "?"+strings.Join(a.Offered, "+"))
		case a.Node != "":
			all = append(all, ">"+a.Node)
		case !contract.Gated(p.Pod) && p.Status.Reason == "":
			all = append(all, "home")
		default:
			all = append(all, "("+p.Status.Reason+")")
		}
	}
	return strings.ReplaceAll(strings.Join(all, " "), "exclave-", "")
}

func (w *world) expect(t *testing.T, want string) {
	t.Helper()
	if w.settle(); w.where() != want {
		t.Errorf("the pods are at %q, and not at %q", w.where(), want)
	}
}

func (w *world) expectMessage(t *testing.T, name, want string) {
	t.Helper()
	if got := contract.PodCondition(&w.pod(name).Pod.Status, contract.Offloaded).Message; !strings.Contains(got, want) {
		t.Errorf("%s says %q, and not %q", name, got, want)
	}
}

func refuseAtHome(p *modelPod) {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
}

func TestOneNodeMustFit(t *testing.T) {
	w := newWorld(&modelHost{name: "a", sizes: []int{2, 2, 2}}, &modelHost{name: "b", sizes: []int{4}}, &modelHost{name: "c", sizes: []int{8}, quota: 2})
	w.add("first", 3)
	w.add("second", 3)
	w.expect(t, "b (NoRoom)")
	w.expectMessage(t, "second", "(3 nvidia.com/gpu): in b, too little is free on any one node, and in c, it would pass the Peering's quota, and in a, no node that it may use is large enough; wait")
	w.pod("first").Status.Phase = corev1.PodSucceeded
	w.expect(t, "b b")
}

func TestPreferHostsIsStrict(t *testing.T) {
	w := newWorld(&modelHost{name: "a", sizes: []int{8}, preference: 3}, &modelHost{name: "b", addable: 1, newSize: 2, preference: 2}, &modelHost{name: "c", sizes: []int{2}, preference: 1})
	for i := range 5 {
		w.add(fmt.Sprint(i), 1)
	}
	w.expect(t, "c c b b a")
}

func TestAStockOutSpills(t *testing.T) {
	w := newWorld(&modelHost{name: "a", addable: 4, newSize: 4, soldOut: true, preference: 1}, &modelHost{name: "b", sizes: []int{4}, preference: 2})
	w.add("first", 4)
	w.add("second", 4)
	w.expect(t, "b >a") // No other host would do for the second.
	w.add("third", 4)
	w.expect(t, "b >a (NoRoom)")
	w.expectMessage(t, "third", "in a, the host has lately failed to add a node")
}

func TestGroupsGoWhole(t *testing.T) {
	w := newWorld(&modelHost{name: "a", sizes: []int{2, 2}}, &modelHost{name: "b", sizes: []int{2, 2}})
	w.parallelism["x"], w.parallelism["y"] = 2, 2
	w.add("x-0", 2, ofJob("x"))
	w.add("y-0", 2, ofJob("y"))
	w.now = w.now.Add(incompleteAfter)
	w.expect(t, "(GroupIncomplete) (GroupIncomplete)")
	w.add("x-1", 2, ofJob("x"))
	w.add("y-1", 2, ofJob("y"))
	w.addJob("z", 2, 1)
	w.expect(t, "a b a b (NoRoom) (NoRoom)")

	// One slot is no use to z, and a retry follows its Job.
	w.pod("y-0").Status.Phase = corev1.PodFailed
	w.add("y-2", 2, ofJob("y"), withPriority(1))
	w.expect(t, "a b a b (NoRoom) (NoRoom) b")
}

func TestStepsFollowTheirWorkflow(t *testing.T) {
	w := newWorld(&modelHost{name: "a", sizes: []int{2}, preference: 1}, &modelHost{name: "b", sizes: []int{2}, preference: 2})
	step := ownedBy("argoproj.io/v1alpha1", "Workflow", "flow")
	w.add("other", 2)
	w.add("step-1", 1, step)
	w.expect(t, "a b")
	w.pod("other").Status.Phase, w.pod("step-1").Status.Phase = corev1.PodSucceeded, corev1.PodSucceeded
	w.add("step-2", 2, step)
	w.add("step-3", 2, step)
	w.expect(t, "a b b (NoRoom)")
	w.expectMessage(t, "step-3", "follows its group")
}

func TestPriority(t *testing.T) {
	w := newWorld(&modelHost{name: "a", sizes: []int{2}})
	w.add("low", 2)
	w.now = w.now.Add(time.Second)
	w.add("high", 2, withPriority(5))
	w.expect(t, "(NoRoom) a")
	w.add("polite", 2, withPriority(9), func(p *corev1.Pod) { p.Spec.PreemptionPolicy = new(corev1.PreemptNever) })
	w.add("higher", 2, withPriority(8))
	w.add("late", 2, withPriority(7))
	w.expect(t, "(NoRoom) a (NoRoom) ?a (NoRoom)")

	// The sum has room, so only the host could preempt.
	for lent, want := range map[string]string{"other": "a a (NoRoom)", "urgent": "a a ?a"} {
		w = newWorld(&modelHost{name: "a", sizes: []int{3, 3}, lends: []string{lent}})
		w.add("low-1", 2)
		w.add("low-2", 2)
		w.settle()
		w.add("high", 2, withPriority(5))
		w.expect(t, want)
	}
}

func TestHomeComesFirst(t *testing.T) {
	w := newWorld(&modelHost{name: "a", sizes: []int{1}, addable: 1, newSize: 4})
	w.placement = contract.PreferHome
	p := w.add("ungated", 1, func(p *corev1.Pod) { p.Spec.SchedulingGates = nil })
	w.expect(t, "home")
	refuseAtHome(p)
	w.expect(t, "a")

	w.placement = contract.HomeOrHosts
	p = w.add("large", 2)
	w.expect(t, "a home") // No host grows before home has been tried.
	refuseAtHome(p)
	w.expect(t, "a a")
	w.add("small", 1)
	w.expect(t, "a a ?a")
}

func TestTheSchedulerJudgesAPodsOwnRules(t *testing.T) {
	w := newWorld(&modelHost{name: "a", sizes: []int{2}, preference: 1}, &modelHost{name: "b", sizes: []int{2}, preference: 1}, &modelHost{name: "c", sizes: []int{2}, preference: 2})
	p := w.add("apart", 2, func(p *corev1.Pod) { p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{}} })
	w.add("next", 2)
	w.expect(t, "?a+b ()") // One of those two is about to have room again.
	refuseAtHome(p)
	w.now = w.now.Add(offerTime)
	w.expect(t, "?c a")
}

func TestWhatRulesOutANode(t *testing.T) {
	for name, rule := range map[string]func(*world, *modelPod){
		"a cordon":   func(w *world, _ *modelPod) { w.hosts[0].node.Spec.Unschedulable = true },
		"a cut":      func(w *world, _ *modelPod) { w.hosts[0].node.Status.Conditions = nil },
		"a selector": func(_ *world, p *modelPod) { p.Spec.NodeSelector = map[string]string{contract.HostLabel: "b"} },
		"a volume":   func(w *world, p *modelPod) { w.volumes[p.UID] = volumes{links: []string{"home-to-b"}} },
		"a host's claim": func(w *world, p *modelPod) {
			p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "images"}}}}
			w.hosts[1].node.Labels[contract.HostClaimLabel("ml", "images")] = "true"
		},
		"a taint": func(w *world, _ *modelPod) {
			w.hosts[0].node.Spec.Taints = append(w.hosts[0].node.Spec.Taints, corev1.Taint{Key: "spot", Effect: corev1.TaintEffectNoSchedule})
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(&modelHost{name: "a", sizes: []int{2}, preference: 1}, &modelHost{name: "b", sizes: []int{2}, preference: 2})
			rule(w, w.add("p", 1))
			w.expect(t, "b")
		})
	}
}

func TestPodsOnTrialLeaveACutLink(t *testing.T) {
	for name, c := range map[string]struct {
		cut  time.Duration
		lost bool
		want string
	}{
		"a short cut":          {cut: DefaultWait / 2, want: ">a >a >a"},
		"one past waitForRoom": {cut: DefaultWait, want: "b b b"},
		"a Lost host":          {lost: true, want: "b b b"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(&modelHost{name: "a", sizes: []int{3}, preference: 1}, &modelHost{name: "b", sizes: []int{3}, preference: 2})
			w.add("single", 1)
			w.addJob("pair", 2, 1)
			w.place(always)
			w.serve(w.pod("pair-0"), first)
			node := w.hosts[0].node
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(w.now)}}
			node.Spec.Unschedulable, w.now = c.lost, w.now.Add(c.cut)
			w.expect(t, c.want)
		})
	}
}

func TestAPodThatToleratesAllIsPinned(t *testing.T) {
	w := newWorld(&modelHost{name: "a", sizes: []int{1}}, &modelHost{name: "b", sizes: []int{2}})
	p := w.add("p", 2, func(p *corev1.Pod) {
		p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists})
	})
	if w.expect(t, "b"); p.Spec.NodeSelector[contract.HostLabel] != "b" {
		t.Errorf("its selector is %v", p.Spec.NodeSelector)
	}
}

func TestOneAgentPlaces(t *testing.T) {
	w := newWorld(&modelHost{name: "a"}, &modelHost{name: "b"}, &modelHost{name: "c"})
	a, b, c := w.hosts[0].node, w.hosts[1].node, w.hosts[2].node
	for _, step := range []struct {
		change func()
		want   string
	}{
		{func() { a.Status.Conditions[0].Status = corev1.ConditionFalse }, "home-to-a"}, // Its host is down, and it is not.
		{func() { a.Status.Conditions[0].Status = corev1.ConditionUnknown }, "home-to-b"},
		{func() { b.Spec.Unschedulable = true }, "home-to-c"},
		{func() { b.Annotations, c.Annotations = nil, nil }, ""},
	} {
		step.change()
		if got := placerOf("ml", []*corev1.Node{c, a, b}); got != step.want {
			t.Errorf("the placer is %q, and not %q", got, step.want)
		}
	}
}

func TestJobSize(t *testing.T) {
	job := &batchv1.Job{Spec: batchv1.JobSpec{Parallelism: new(int32(4)), Completions: new(int32(10))}}
	job.Spec.Template.Labels = map[string]string{"job": "x"}
	for _, c := range []struct {
		succeeded int32
		label     string
		want      int
	}{{0, "job", 4}, {8, "job", 2}, {0, batchv1.JobCompletionIndexAnnotation, 0}} {
		job.Status.Succeeded = c.succeeded
		if got := jobSize(job, groupKey{label: c.label, value: "x"}); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
