package apply

import (
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/object/marks"
)

func TestStepsInOrder(t *testing.T) {
	namespace, job := object.Ref{APIVersion: "v1", Kind: "Namespace"}, object.Ref{APIVersion: "batch/v1", Kind: "Job"}
	steps := []step{
		stepOf(namespace, marks.Order{}),
		stepOf(job, marks.Order{Hook: true, Phase: marks.PreSync, Wave: -9, StatesWave: true}),
		stepOf(job, marks.Order{Hook: true, Phase: marks.PreSync, Wave: 9, StatesWave: true}),
		stepOf(job, marks.Order{Wave: -1, StatesWave: true}),
		stepOf(namespace, marks.Order{StatesWave: true}),
		stepOf(job, marks.Order{Hook: true, Wave: 1, StatesWave: true}),
		stepOf(job, marks.Order{Hook: true, Phase: marks.PostSync, Wave: -9, StatesWave: true}),
	}
	for i := range len(steps) - 1 {
		if steps[i].compare(steps[i+1]) >= 0 {
			t.Errorf("%v does not come before %v", steps[i], steps[i+1])
		}
	}
}

func TestDecideOrder(t *testing.T) {
	at := func(wave int, p progress) orderInput {
		return orderInput{step: step{wave: wave}, progress: p, isNew: p == progressUnwritten}
	}
	role := at(1, progressUnwritten)
	role.changesRights = true
	for name, test := range map[string]struct {
		objects []orderInput
		held    []bool
		blocker int
	}{
		"all is done":              {[]orderInput{at(0, progressDone), at(1, progressDone)}, []bool{false, false}, -1},
		"the first step goes":      {[]orderInput{at(1, progressUnwritten), at(0, progressUnwritten), at(0, progressUnwritten)}, []bool{true, false, false}, 1},
		"written is not enough":    {[]orderInput{at(0, progressUnhealthy), at(1, progressUnwritten)}, []bool{false, true}, 0},
		"one step at a time":       {[]orderInput{at(0, progressDone), at(1, progressUnwritten), at(2, progressUnwritten)}, []bool{false, false, true}, 1},
		"not only the step before": {[]orderInput{at(0, progressUnhealthy), at(1, progressDone), at(2, progressUnwritten)}, []bool{false, false, true}, 0},
		"a later step is no bar":   {[]orderInput{at(0, progressUnwritten), at(1, progressFailed)}, []bool{false, false}, -1},
		"a failure is the reason":  {[]orderInput{at(0, progressUnhealthy), at(0, progressFailed), at(1, progressUnwritten)}, []bool{false, false, true}, 1},
		"what is written stays":    {[]orderInput{at(0, progressFailed), at(1, progressUnhealthy)}, []bool{false, false}, -1},
		"rights do not wait":       {[]orderInput{at(0, progressFailed), role}, []bool{false, false}, -1},
	} {
		if held, blocker := decideOrder(test.objects); !slices.Equal(held, test.held) || blocker != test.blocker {
			t.Errorf("%s: got %v behind %d", name, held, blocker)
		}
	}
}

func TestOrderHoldsAndEnds(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		objects := make([]orderInput, 1+random.IntN(8))
		for i := range objects {
			p := progressUnwritten + progress(random.IntN(3))
			objects[i] = orderInput{step: step{marks.Phase(random.IntN(3) - 1), random.IntN(3)}, progress: p, isNew: p == progressUnwritten}
		}
		for slices.ContainsFunc(objects, func(o orderInput) bool { return o.progress != progressDone }) {
			held, _ := decideOrder(objects)
			var free []int
			for i, o := range objects {
				if o.progress != progressDone && !held[i] {
					free = append(free, i)
				}
			}
			if len(free) == 0 {
				t.Fatalf("seed %d: nothing may go on in %+v", seed, objects)
			}
			next := &objects[free[random.IntN(len(free))]]
			if next.isNew && slices.ContainsFunc(objects, func(o orderInput) bool { return o.step.compare(next.step) < 0 && o.progress != progressDone }) {
				t.Fatalf("seed %d: %+v went too soon in %+v", seed, *next, objects)
			}
			next.progress, next.isNew = next.progress+1, false
		}
	}
}

// An account may bind only a role that exists.
func TestRolesGoBeforeTheirBindings(t *testing.T) {
	rbac := schema.GroupVersion{Group: "rbac.authorization.k8s.io", Version: "v1"}
	for _, pair := range [][2]string{{"Role", "RoleBinding"}, {"ClusterRole", "RoleBinding"}, {"ClusterRole", "ClusterRoleBinding"}} {
		if compareKinds(rbac.WithKind(pair[0]), rbac.WithKind(pair[1])) >= 0 {
			t.Errorf("%s does not come before %s", pair[0], pair[1])
		}
	}
}
