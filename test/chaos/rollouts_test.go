package chaos

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/exclave-dev/exclave/test/faults"
)

const (
	// stepsForEachRollout sets how many rollouts follow a sequence.
	stepsForEachRollout = 5
	// quietRollout is how long a fault waits for the first write, as a rename or a suspension makes none.
	quietRollout = 1500 * time.Millisecond
)

// strikes are the faults that hit a rollout.
var strikes = []fault{
	{"mid-rollout: kill -9", 0, 0, kill(reconciler)},
	{"mid-rollout: SIGSTOP", 0, 0.5, freeze(reconciler)},
	{"mid-rollout: link cut", 0, 0.5, spoilWayOf(reconciler, cut)},
	{"mid-rollout: replies of 500", 0, 0, spoilWayOf(reconciler, failing)},
	{"mid-rollout: replies lost after the write", 0, 0, spoilWayOf(reconciler, forgetful)},
}

// rollouts makes one commit to Apps at a time. Among overlapping faults, most are superseded before a cluster takes them.
func (w *world) rollouts(seed uint64, count int) (found faults.Violations) {
	dice := rand.New(rand.NewPCG(seed, math.MaxUint64-1))
	for range count {
		if found = w.rollout(rand.New(rand.NewPCG(seed, dice.Uint64()))); len(found) > 0 {
			break
		}
	}
	return found
}

// rollout strikes a reconciler at its first write of a commit, and then waits for the fleet to come to rest.
func (w *world) rollout(dice *rand.Rand) faults.Violations {
	strike := faults.Pick(dice, strikes...)
	s := step{cluster: faults.Pick(dice, firstWave...), dice: dice, lasts: faults.Between(dice, leaseDuration/10, leaseDuration/2)}
	if dice.Float64() < strike.long {
		s.lasts += leaseDuration
	}
	lockedOut := dice.IntN(5) == 0
	if lockedOut {
		w.inflict(fault{name: "a policy refuses Exclave's writes", do: lockOut}, s)
		s.wait(quietRollout)
	}
	before := w.repo.head()
	atRest := len(before.parts(app.troubled)) == 0
	for w.repo.head().id == before.id {
		switch {
		case atRest && dice.IntN(2) == 0:
			w.inflict(badContent, s)
		case !atRest && dice.IntN(2) == 0:
			w.inflict(mending, s)
		default:
			w.inflict(deal(dice, appFaults, 1)[0], s)
		}
	}
	for waiting, quiet := true, time.After(quietRollout); waiting; {
		select {
		case cluster := <-w.history.appWritten:
			waiting = cluster != s.cluster
		case <-quiet:
			waiting = false
		}
	}
	if undo := w.inflict(strike, s); undo != nil {
		s.wait(s.lasts)
		undo()
	}
	w.revertLockout()

	return w.waitOut(func(objects map[id]object, head commit) faults.Violations {
		found := heldUp(objects, head)
		// While the state is refused, the content to go back to may not outlast its reconciler.
		if atRest && !lockedOut {
			found = append(found, notRolledBack(objects, before, head)...)
		}
		return found
	})
}

// notRolledBack finds what differs from a healthy commit in the first wave, of the Apps that the next one spoils.
func notRolledBack(objects map[id]object, healthy, next commit) (found faults.Violations) {
	for _, p := range next.parts(func(a app) bool { return a.failsIn != "" }) {
		if !p.rollsBack() {
			continue
		}
		for _, cluster := range firstWave {
			for _, difference := range appDifferences(objects, healthy, p, cluster) {
				found.Add(rollsBack, "%s", difference.What)
			}
		}
	}
	return found
}
