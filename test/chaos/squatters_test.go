package chaos

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/faults"
)

// squatter is a host's own Secret, whose name a home pod and its Secret have too.
type squatter struct {
	id
	labels map[string]string
}

var squatters = []squatter{
	{id{east, secret, open, "resident-squatted"}, nil},
	// Admission lets a link write what has its label, so the agent alone spares this one.
	{id{west, secret, open, "resident-squatted-labelled"}, map[string]string{linkLabel: "home-to-west"}},
}

func isSquatted(at id) bool {
	return slices.ContainsFunc(squatters, func(s squatter) bool { return s.name == at.name })
}

func (w *world) squat() {
	for _, s := range squatters {
		w.create(s.cluster, &corev1.Secret{ObjectMeta: watched(s.namespace, s.name, s.labels)})
		w.createPod(podSpec{namespace: s.namespace, name: s.name, host: s.cluster})
	}
}

// notRefused finds the squatted pods that do not say why they wait. One that does shows that the agent has met its squatter.
func notRefused(objects map[id]object, _ commit) (found faults.Violations) {
	for _, s := range squatters {
		at := id{home, pod, s.namespace, s.name}
		if p, _ := objects[at].(*corev1.Pod); p == nil || p.Status.Reason != "NameTaken" {
			found.Add(ownOnly, "%s does not say that %s is the host's: %s", at, s.id, describe(objects[at]))
		}
	}
	return found
}

// borrowing finds a host pod that would read the host's own Secret in place of its own, which has its name.
func (j *judge) borrowing(c change) {
	if used := (id{c.cluster, secret, c.namespace, c.name}); c.old == nil && homeUID(c.now) != "" && isBystander(j.objects[used]) {
		j.accuse(ownOnly, c, "was made to use "+used.String())
	}
}
