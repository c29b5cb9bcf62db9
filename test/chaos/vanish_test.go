package chaos

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

// vanishingPods deletes two running pods in their host, which must not be made again: one that home
// knows to have run, and one of which no status has reached home yet.
func (w *world) vanishingPods() {
	const recorded, unrecorded = "pod-vanished", "pod-vanished-unrecorded"
	blockStatus := func(path *string) {
		for _, m := range w.members[agent] {
			m.gateways[home].conflictsAt.Store(path)
		}
	}
	each := func(what string, holds func(name string, original, hosted object) bool) {
		lab.Eventually(w, what, func() error {
			for _, name := range []string{recorded, unrecorded} {
				original, hosted := w.history.copyOf(id{home, pod, open, name}), w.history.copyOf(id{west, pod, open, name})
				if !holds(name, original, hosted) {
					return podtest.Want(false, "%s at home: %s; in the host: %s", name, describe(original), describe(hosted))
				}
			}
			return nil
		})
	}

	blockStatus(new(fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/status", open, unrecorded)))
	for _, name := range []string{recorded, unrecorded} {
		w.createPod(podSpec{namespace: open, name: name, host: west})
	}
	each("the pods to run", func(name string, original, hosted object) bool {
		return inPhase(hosted, corev1.PodRunning) && (name == unrecorded || inPhase(original, corev1.PodRunning))
	})
	first := map[string]types.UID{}
	for _, name := range []string{recorded, unrecorded} {
		at := id{west, pod, open, name}
		first[name] = w.history.copyOf(at).GetUID()
		w.deleteByHand(at)
	}
	madeAgain := func(name string, hosted object) bool { return hosted != nil && hosted.GetUID() != first[name] }
	each("the kubelet to let go of them", func(name string, _, hosted object) bool {
		return hosted == nil || madeAgain(name, hosted) || going(hosted) && *hosted.GetDeletionGracePeriodSeconds() == 0
	})
	blockStatus(nil)
	// The judge tells of one that was made again.
	each("the pods to end at home", func(name string, original, hosted object) bool { return original == nil || madeAgain(name, hosted) })
	for name := range first {
		w.deleteByHand(id{home, pod, open, name})
	}
}
