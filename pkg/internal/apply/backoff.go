package apply

import (
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/exclave-dev/exclave/pkg/internal/cluster"
)

// retry spaces out attempts at something that fails.
type retry struct {
	err      error
	failures int
	at       time.Time
}

func (r *retry) fail(err error) {
	r.err, r.at = err, time.Now().Add(doubling(250*time.Millisecond, r.failures, time.Minute))
	r.failures++
}

func (r *retry) due() bool { return !time.Now().Before(r.at) }

// hopeless is true when only a commit or an operator is likely to help. Rights
// and admission take a moment to follow what was just applied, so even a
// refusal is tried a few times.
func (r *retry) hopeless() bool {
	refused := errors.Is(r.err, cluster.ErrNotServed) || apierrors.IsInvalid(r.err) || apierrors.IsBadRequest(r.err) ||
		apierrors.IsForbidden(r.err) || apierrors.IsNotFound(r.err) || apierrors.IsRequestEntityTooLargeError(r.err) ||
		// The server answers an unknown field with status 500.
		strings.Contains(r.err.Error(), "failed to create typed patch object")
	return refused && r.failures >= 3
}

// fight spaces out repairs of an object that something keeps changing back.
type fight struct {
	rival  string
	rounds int
	last   time.Time
	delay  time.Duration
}

const (
	// A person may try a thing many times over; a controller that undoes five repairs is a rival.
	freeRoundsByHand = 25
	freeRounds       = 5
	// truce is how long a repair has to last for the fight to be over.
	truce = time.Minute
)

// round counts a repair of live, which is nil if the object had been deleted.
func (f *fight) round(live *sighting) {
	if time.Since(f.last) > f.delay+truce {
		*f = fight{}
	}
	f.rounds++
	f.last, f.rival = time.Now(), "something that deletes it"
	free := freeRoundsByHand
	if live != nil {
		if f.rival = live.lastWriter; !isHandTool(f.rival) {
			free = freeRounds
		}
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
