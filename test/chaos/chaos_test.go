// Package chaos runs seeded sequences of overlapping faults against two reconcilers
// and two agents, between three real API servers and a real Git server. It judges
// every write that etcd took, so it also sees what went wrong only for a moment.
//
// A seed fixes the faults and their times. It cannot fix how the processes race.
package chaos

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/faults"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "the first sequence's seed; 0 picks one")
	faultsFlag = flag.Int("faults", len(generalFaults), "how many faults to run")
	soakFlag   = flag.Duration("soak", 0, "run for this long instead, and check that a reconciler and an agent do not grow")
)

func TestChaos(t *testing.T) {
	first := *seedFlag
	if first == 0 {
		first = 1 + rand.Uint64N(1_000_000)
	}
	w := newWorld(t, *soakFlag > 0)
	t.Logf("seed %d", first)
	w.opening()
	length := sequenceLength
	if !w.soaking {
		length = min(length, *faultsFlag)
	}
	for seed := first; w.faults < *faultsFlag || time.Since(w.began) < *soakFlag; seed++ {
		if !w.sequence(seed, length) {
			t.Logf("to run it alone: make chaos SEED=%d FAULTS=%d", seed, length)
		} else if w.soaking {
			w.measure(seed)
		}
		if length < sequenceLength {
			break
		}
	}
	t.Logf("%d faults in %s:\n%s", w.faults, time.Since(w.began).Round(time.Second), &w.tally)
	if w.soaking {
		w.checkFlatness()
	}
}

// opening brings about what is too rare to leave to the dice. One check at its end judges it all.
func (w *world) opening() {
	found := w.waitOut(notRefused)
	w.vanishingPods()
	w.lateCreation("pod-late", false)
	w.rollback()
	w.lateCreation("pod-late-deleted", true)
	if found = append(found, w.quietDrift()...); len(found) > 0 {
		w.Errorf("before the random faults:\n%s", found)
	}
	w.deleteSpentSecrets()
}

// sequence runs faults, lets the fleet settle, and reports whether all that must hold did.
func (w *world) sequence(seed uint64, length int) bool {
	began := time.Now()
	w.story = nil
	w.play(plan(seed, length))
	violations := w.waitOut(heldUp)
	if len(violations) == 0 {
		violations = w.rollouts(seed, length/stepsForEachRollout)
	}
	if mended := w.repo.commitApps(func(c *commit) { mendApps(c, rand.New(rand.NewPCG(seed, 0))) }); mended != "" {
		w.tell("mending the Apps: " + mended)
	}
	healed := time.Now()
	violations = append(violations, w.check()...)
	defer w.deleteSpentSecrets()
	if len(violations) == 0 {
		w.Logf("%s seed %d: clean; settled in %s", faults.Clock(began), seed, time.Since(healed).Round(100*time.Millisecond))
		return true
	}
	w.Errorf("seed %d failed:\n%s\nits sequence was:\n%s", seed, violations, strings.Join(w.story, "\n"))
	return false
}

// check waits for the end state, and then judges all that led to it.
func (w *world) check() faults.Violations {
	unsettled := w.settle()
	changes, err := w.history.take()
	if err != nil {
		w.Fatalf("etcd's history has a gap: %v", err)
	}
	requests := w.requests.since(w.checked)
	w.checked = time.Now()
	return slices.Concat(w.judge.review(changes, w.repo.pushes), trespasses(requests, w.history.now()), unsettled)
}

const (
	equalsGit    faults.Invariant = "the clusters equal Git"
	ownOnly      faults.Invariant = "nothing that Exclave does not own is changed"
	ignoredStays faults.Invariant = "an ignored field is left alone"
	prunesRight  faults.Invariant = "nothing is pruned wrongly"
	onlyForwards faults.Invariant = "no revision goes backwards"
	stateHolds   faults.Invariant = "the stored state is never found damaged"
	runsOnce     faults.Invariant = "no pod runs twice"
	jobsRunOnce  faults.Invariant = "each text of a Job runs exactly once"
	secretsStay  faults.Invariant = "no Secret is in a host that policy forbids"
	recovers     faults.Invariant = "offloading recovers, and no process dies by itself"

	dependenciesFirst faults.Invariant = "an App's new content follows its dependencies'"
	wavesHold         faults.Invariant = "an App's content reaches a wave only after it was healthy in the one before"
	rollsBack         faults.Invariant = "content that fails is rolled back in its whole wave"
	staysRolledBack   faults.Invariant = "content that was rolled back is not tried again"
	standsAlone       faults.Invariant = "a troubled App holds up only its dependants"
	movesKeep         faults.Invariant = "an App's object that Git has is never deleted, whatever is renamed or moved"
)
