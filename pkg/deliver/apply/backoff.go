package apply

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/kube"
)

const jitter = 0.1

func newBackoff(first time.Duration, factor float64, longest time.Duration) wait.Backoff {
	return wait.Backoff{Duration: first, Factor: factor, Jitter: jitter, Steps: math.MaxInt, Cap: longest}
}

// retry spaces out attempts at something that fails.
type retry struct {
	err      error
	failures int
	backoff  wait.Backoff
	// at is when to wake for the next attempt. earliest is that without jitter, so
	// that objects which failed together are tried again in one pass.
	at, earliest time.Time
}

func (r *retry) fail(err error) {
	if r.failures == 0 {
		r.backoff = newBackoff(250*time.Millisecond, 2, time.Minute)
	}
	r.err = err
	if r.waits() {
		r.backoff.Duration = min(r.backoff.Duration, waitInterval)
	}
	now := time.Now()
	r.earliest = now.Add(r.backoff.Duration)
	r.at = now.Add(r.backoff.Step())
	r.failures++
}

// A write that only waits is tried often, and counts as a failure after mostWaits: five minutes or so.
const waitInterval, mostWaits = 2 * time.Second, 150

func (r *retry) waits() bool {
	_, waits := errors.AsType[waiting](r.err)
	return waits && r.failures < mostWaits
}

func (r *retry) due() bool { return !time.Now().Before(r.earliest) }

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

// waiting puts off a write or a deletion that nothing has refused. It says what for.
type waiting string

func (w waiting) Error() string { return string(w) }

// recheck spaces out looks at something that no watch shows.
type recheck struct {
	backoff wait.Backoff
	at      time.Time
}

func (r *recheck) postpone() {
	if r.at.IsZero() {
		r.backoff = newBackoff(time.Second, math.Sqrt2, 15*time.Second)
	}
	r.at = time.Now().Add(r.backoff.Step())
}

func (r *recheck) due() bool { return !time.Now().Before(r.at) }

// conflictBackoff spaces out repairs of an object that another writer keeps changing back.
type conflictBackoff struct {
	fieldConflict
	repairs int
	last    time.Time
	backoff wait.Backoff
	delay   time.Duration
}

const (
	// A person may try a thing many times over; a controller that undoes five repairs will not stop.
	freeRepairsByHand = 25
	freeRepairs       = 5
	// resetAfter is how long a repair has to last for the backoff to start over.
	resetAfter = time.Minute
)

// nearLimit is true when the next repair may be the one that starts the backoff.
func (c *conflictBackoff) nearLimit() bool { return c.repairs >= freeRepairs-1 }

// countRepair counts a repair of live, which is nil if the object had been deleted.
func (c *conflictBackoff) countRepair(live *liveObject, over fieldConflict) {
	if time.Since(c.last) > c.delay+resetAfter {
		*c = conflictBackoff{backoff: newBackoff(time.Second, 2, 5*time.Minute)}
	}
	c.repairs++
	c.last, c.writer, c.field = time.Now(), "something that deletes it", over.field
	if live != nil {
		c.writer = cmp.Or(over.writer, live.lastWriter)
	}
	free := freeRepairs
	if live == nil || isHandTool(c.writer) {
		free = freeRepairsByHand
	}
	if c.repairs >= free {
		c.delay = c.backoff.Step()
	}
}

func (c *conflictBackoff) next() time.Time { return c.last.Add(c.delay) }

func (c *conflictBackoff) due() bool { return !time.Now().Before(c.next()) }

func (c *conflictBackoff) contested() bool { return c.delay > 0 && time.Since(c.next()) < resetAfter }
