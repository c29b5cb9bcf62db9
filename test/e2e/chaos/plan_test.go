package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/lab"
)

const (
	// Faults come faster than they end.
	longestGap = 1300 * time.Millisecond
	jobPeriod  = 3 * time.Second
)

// step is one fault of a sequence.
type step struct {
	kind
	after, lasts time.Duration
	// dice makes the fault's other choices.
	dice *rand.Rand
}

// plan returns steps that the seed alone decides: one of each kind, and then more by their weights.
func plan(seed uint64, length int) []step {
	dice := rand.New(rand.NewPCG(seed, 0))
	var more []kind
	for _, k := range kinds {
		more = append(more, slices.Repeat([]kind{k}, k.weight)...)
	}
	deck := slices.Clone(kinds)
	for len(deck) < length {
		deck = append(deck, faults.Pick(dice, more...))
	}
	dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	// The restores wait for the first upgrade, so that comes early.
	from, to := slices.IndexFunc(deck, func(k kind) bool { return k.name == upgrade }), dice.IntN(len(deck)/6)
	deck[from], deck[to] = deck[to], deck[from]
	steps := make([]step, len(deck))
	for i, k := range deck {
		steps[i] = step{k, faults.Between(dice, 0, longestGap), faults.Between(dice, k.lasts/2, k.lasts+time.Second), rand.New(rand.NewPCG(seed, uint64(i+1)))}
	}
	return steps
}

// play returns once every fault has been undone. Jobs are made meanwhile.
func (w *world) play(steps []step) (found faults.Violations) {
	ctx, stop := context.WithCancel(w.Context())
	var users, lasting sync.WaitGroup
	for _, l := range links {
		users.Go(func() { every(ctx, jobPeriod, func() { w.submitJob(l) }) })
	}
	missed := make([]error, len(steps))
	for i, s := range steps {
		time.Sleep(s.after)
		lasting.Go(func() { missed[i] = w.inflict(s) })
	}
	lasting.Wait()
	stop()
	users.Wait()
	w.story.tell("all faults have ended")
	for i, err := range missed {
		if err != nil {
			found.Add(recovers, "there was never a chance for %q: %v", steps[i].name, err)
		}
	}
	return found
}

// submitJob keeps at most two Jobs waiting, so that an outage leaves no backlog that two cores could not clear.
func (w *world) submitJob(l link) {
	if open := w.history.now().where("Job", func(at id, o object) bool { return at.cluster == l.home && !jobFinished(o) }); len(open) < 2 {
		_ = w.create(l.home, job(l.namespace, lab.BusyboxImage, "sleep 2"))
	}
}

// inflict tries a fault until it finds something to act on. Only then does it count.
func (w *world) inflict(s step) error {
	ctx, cancel := context.WithTimeout(w.Context(), 3*time.Minute)
	defer cancel()
	var undo func()
	err := lab.Poll(ctx, func() (err error) {
		var what string
		if what, undo, err = s.do(w, s.dice); err != nil {
			return err
		}
		if undo != nil {
			what += fmt.Sprintf(", for %s", s.lasts)
		}
		w.tally.Add(s.name)
		w.story.tell(s.name + ": " + what)
		return nil
	})
	if err == nil && undo != nil {
		time.Sleep(s.lasts)
		undo()
		w.story.tell("(" + s.name + " has ended)")
	}
	return err
}
