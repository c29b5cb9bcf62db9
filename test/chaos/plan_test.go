package chaos

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/test/faults"
)

const (
	sequenceLength = 50
	leaseDuration  = 4 * time.Second
	// Faults come faster than they end. Much faster, and nothing would be at work to go wrong.
	longestGap           = 1200 * time.Millisecond
	podsForEachStep      = 0.8
	appFaultsForEachStep = 0.5
)

// step is one fault of a sequence.
type step struct {
	fault
	after, lasts time.Duration
	cluster      string
	// dice makes the fault's other choices.
	dice *rand.Rand
	// pod is made just before, unless it is nil.
	pod *podSpec
	// over is closed after the sequence's last step, which cuts every fault short.
	over <-chan struct{}
}

func (s step) wait(duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-s.over:
	}
}

// deal gives one of each fault, and then more by their weights, shuffled.
func deal(dice *rand.Rand, kinds []fault, length int) []fault {
	var more []fault
	for _, f := range kinds {
		more = append(more, slices.Repeat([]fault{f}, f.weight)...)
	}
	deck := slices.Clone(kinds)
	for len(deck) < length {
		deck = append(deck, faults.Pick(dice, more...))
	}
	dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck[:length]
}

// plan returns steps that the seed alone decides.
func plan(seed uint64, length int) []step {
	dice := rand.New(rand.NewPCG(seed, 0))
	deck, steps := deal(dice, generalFaults, length), make([]step, length)
	for i := range steps {
		steps[i] = step{
			fault: deck[i], after: faults.Between(dice, 0, longestGap), lasts: faults.Between(dice, leaseDuration/10, leaseDuration*3/4),
			cluster: faults.Pick(dice, clusters...), dice: rand.New(rand.NewPCG(seed, uint64(i+1))),
		}
		if dice.Float64() < deck[i].long {
			steps[i].lasts = faults.Between(dice, 2*leaseDuration, 3*leaseDuration)
		}
		if dice.Float64() < podsForEachStep {
			steps[i].pod = randomPod(dice, fmt.Sprintf("pod-%d-%d", seed, i))
		}
	}
	return withAppFaults(seed, steps)
}

// withAppFaults puts them in the gaps. They have their own dice, and leave the other faults and their times as they are.
func withAppFaults(seed uint64, steps []step) (all []step) {
	dice := rand.New(rand.NewPCG(seed, math.MaxUint64))
	deck := deal(dice, appFaults, int(appFaultsForEachStep*float64(len(steps))))
	gaps := dice.Perm(len(steps))
	for i, s := range steps {
		if gaps[i] < len(deck) {
			s.after /= 2
			all = append(all, step{fault: deck[gaps[i]], after: s.after, cluster: faults.Pick(dice, clusters...), dice: rand.New(rand.NewPCG(seed, dice.Uint64()))})
		}
		all = append(all, s)
	}
	return all
}

// play returns once every fault has been undone, and the fleet and the manifests in Git are good.
func (w *world) play(steps []step) {
	var lasting sync.WaitGroup
	over := make(chan struct{})
	w.repo.beginSequence()
	for _, s := range steps {
		s.over = over
		s.wait(s.after)
		// A force-push may bring a policy back after its revert.
		if time.Now().After(w.repo.revertAt) {
			w.revertLockout()
		}
		if s.pod != nil {
			lasting.Go(func() { w.createPod(*s.pod) })
		}
		if undo := w.inflict(s.fault, s); undo != nil {
			lasting.Go(func() {
				s.wait(s.lasts)
				undo()
			})
		}
	}
	w.revertLockout()
	if w.repo.head().flaw != sound {
		w.tell("mending Git: " + w.repo.commit(steps[0].dice, nil))
	}
	close(over)
	w.tell("all faults end")
	lasting.Wait()
}

// inflict counts a fault and tells of it, unless it did nothing.
func (w *world) inflict(f fault, s step) (undo func()) {
	what, undo := f.do(w, s)
	if what == "" {
		return nil
	}
	w.faults++
	w.tally.Add(f.name)
	if undo != nil {
		what += fmt.Sprintf(", for %s", s.lasts)
	}
	w.tell(f.name + ": " + what)
	return undo
}

func (w *world) tell(what string) {
	w.story = append(w.story, faults.Clock(time.Now())+" "+what)
	w.journal.Print("TEST ", what)
}
