package apply

import (
	"cmp"
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// retry spaces out attempts at something that fails.
type retry struct {
	err      error
	failures int
	at       time.Time
}

func (r *retry) fail(err error) {
	longest := time.Minute
	r.err = err
	if r.waits() {
		longest = waitInterval
	}
	r.at = time.Now().Add(doubling(250*time.Millisecond, r.failures, longest))
	r.failures++
}

// A write that only waits is tried often, and counts as a failure after mostWaits: five minutes or so.
const waitInterval, mostWaits = 2 * time.Second, 150

func (r *retry) waits() bool {
	_, waits := errors.AsType[waiting](r.err)
	return waits && r.failures < mostWaits
}

func (r *retry) due() bool { return !time.Now().Before(r.at) }

// waiting puts off a write or a deletion that nothing has refused. It says what for.
type waiting string

func (w waiting) Error() string { return string(w) }

// recheck spaces out looks at something that no watch shows.
type recheck struct {
	looks int
	at    time.Time
}

func (r *recheck) postpone() {
	r.at = time.Now().Add(doubling(time.Second, r.looks/2, 15*time.Second))
	r.looks++
}

func (r *recheck) due() bool { return !time.Now().Before(r.at) }

// hopeless is true when only a commit or an operator is likely to help. Rights
// and admission take a moment to follow what was just applied, so even a
// refusal is tried a few times.
func (r *retry) hopeless() bool {
	refused := errors.Is(r.err, kube.ErrNotServed) || apierrors.IsInvalid(r.err) || apierrors.IsBadRequest(r.err) ||
		apierrors.IsForbidden(r.err) || apierrors.IsNotFound(r.err) || apierrors.IsRequestEntityTooLargeError(r.err) ||
		// The server answers an unknown field with status 500.
		strings.Contains(r.err.Error(), "failed to create typed patch object")
	return refused && r.failures >= 3
}

// fight spaces out repairs of an object that something keeps changing back.
type fight struct {
	// field is one of those that the rival changes, once that has been looked into.
	rival, field string
	rounds       int
	last         time.Time
	delay        time.Duration
}

const (
	// A person may try a thing many times over; a controller that undoes five repairs is a rival.
	freeRoundsByHand = 25
	freeRounds       = 5
	// truce is how long a repair has to last for the fight to be over.
	truce = time.Minute
)

// heated is true when the next repair may be the one that starts the backoff.
func (f *fight) heated() bool { return f.rounds >= freeRounds-1 }

// round counts a repair of live, which is nil if the object had been deleted.
func (f *fight) round(live *sighting, over dispute) {
	if time.Since(f.last) > f.delay+truce {
		*f = fight{}
	}
	f.rounds++
	f.last, f.rival, f.field = time.Now(), "something that deletes it", over.field
	if live != nil {
		f.rival = cmp.Or(over.writer, live.lastWriter)
	}
	free := freeRounds
	if live == nil || isHandTool(f.rival) {
		free = freeRoundsByHand
	}
	if f.rounds >= free {
		f.delay = doubling(time.Second, f.rounds-free, 5*time.Minute)
	}
}

func (f *fight) next() time.Time { return f.last.Add(f.delay) }

func (f *fight) due() bool { return !time.Now().Before(f.next()) }

func (f *fight) contested() bool { return f.delay > 0 && time.Since(f.next()) < truce }

func doubling(first time.Duration, times int, most time.Duration) time.Duration {
	return min(first<<min(times, 16), most)
}
