package placer

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

func TestAnUnansweredPodHoldsUpOthersOnlyBriefly(t *testing.T) {
	for name, c := range map[string]struct {
		state  contract.AssignmentState
		record func(*world, *pod, []*node) move
	}{
		"an offer that no scheduler answers": {contract.Offered, func(w *world, p *pod, nodes []*node) move { return offer(p, nodes, w.now) }},
		"a recall that its host does not confirm": {contract.Recalled, func(w *world, p *pod, nodes []*node) move {
			return recall(newPod(w.config(w.hosts[0]), send(p, nodes[0], w.now.Add(-time.Hour)).next, w.now), w.now)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(&modelHost{name: "a", sizes: []int{2}})
			w.placement = contract.HomeOrHosts
			first := w.add("first", 2)
			first.Pod = c.record(w, newPod(w.config(w.hosts[0]), first.Pod, w.now), newLedger([]*corev1.Node{w.hosts[0].node}).hosts[0].nodes).next
			next := w.add("next", 2)
			if w.place(always); !contract.Gated(next.Pod) {
				t.Error("the next pod did not wait for the room to come back")
			}
			w.now = w.now.Add(doubtTime)
			if w.place(always); contract.Gated(next.Pod) {
				t.Error("the next pod is still kept from the home's nodes")
			}
			if got := contract.AssignmentOf(first.Pod).State; got != c.state {
				t.Errorf("the first pod is %s", got)
			}
		})
	}
}

func TestAPodWhoseSchedulerIsMissingGivesItsRoomBack(t *testing.T) {
	for scheduler, want := range map[string]contract.AssignmentState{"missing": contract.Recalled, corev1.DefaultSchedulerName: contract.Offered} {
		w := newWorld(&modelHost{name: "a", sizes: []int{2}})
		p := w.add("p", 2, func(p *corev1.Pod) { p.Spec.SchedulerName = scheduler })
		w.place(always)
		w.serve(p, first)
		w.place(always)
		w.now = w.now.Add(unheardTime)
		if w.place(always); contract.AssignmentOf(p.Pod).State != want {
			t.Errorf("with the scheduler %s it is %s, and not %s", scheduler, contract.AssignmentOf(p.Pod).State, want)
		}
	}
}

func TestASizeThatHasJustExpiredStillServes(t *testing.T) {
	w := newWorld(&modelHost{name: "a", sizes: []int{2}})
	p := newPod(w.config(w.hosts[0]), w.add("x-0", 2, ofJob("x")).Pod, w.now)
	expired := w.now.Add(-time.Millisecond)
	next := plan(view{
		now: w.now, nodes: []*corev1.Node{w.hosts[0].node}, pods: []*pod{p}, policies: map[string]bool{"ml": true},
		sizes: map[sizeSource]size{p.job: {pods: 1, expires: expired}},
	})
	if len(next.unread) != 0 || len(next.moves) != 1 || !next.wake.Equal(expired) {
		t.Errorf("%d sizes to read, %d moves, and the next plan at %v", len(next.unread), len(next.moves), next.wake)
	}
}
