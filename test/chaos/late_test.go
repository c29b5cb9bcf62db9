package chaos

import (
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

// lateCreation has a cut hold back the leader's request for a host pod until the other replica
// has run and removed that pod or, if its user deletes it first, has let the home pod go.
func (w *world) lateCreation(name string, deletedFirst bool) {
	atHome, inHost := id{home, pod, open, name}, id{east, pod, open, name}
	var leader *member
	lab.Eventually(w, "an agent to lead", func() error {
		for _, m := range w.members[agent] {
			if w.holds(m, home) {
				leader = m
			}
		}
		return podtest.Want(leader != nil, "none does")
	})
	way := leader.gateways[east]
	way.cutAtCreation.Store(true)
	w.createPod(podSpec{namespace: open, name: name, host: east, job: true})
	lab.Eventually(w, "the leader to ask for the host pod", func() error {
		return podtest.Want(way.troubles[cut].Load() && w.history.copyOf(atHome) != nil, "it has not")
	})
	thaw := leader.freeze()
	if deletedFirst {
		w.deleteByHand(atHome)
	}
	lab.Eventually(w, "the other replica to be done with the pod", func() error {
		original, hosted := w.history.copyOf(atHome), w.history.copyOf(inHost)
		return podtest.Want(original == nil && hosted == nil, "at home: %s; in the host: %s", describe(original), describe(hosted))
	})
	answered, accepted := way.creations.Load(), way.created.Load()
	way.end(cut)
	lab.Eventually(w, "the late request to be answered", func() error { return podtest.Want(way.creations.Load() > answered, "it has not") })
	if way.created.Load() > accepted {
		w.Errorf("the host took %s after its home pod had gone", name)
	}
	thaw()
}
