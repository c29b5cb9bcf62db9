package decide

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/object"
)

const (
	// mostStoredTimers keeps the head small. The oldest are stored, as they run out first.
	mostStoredTimers = 25
	// With over manyUnhealthy objects the timers are updated once a second, so that a large rollout does not slow each pass.
	manyUnhealthy = 100
)

// healthClock times each unhealthy object by its content, so that no commit to anything else resets it.
type healthClock struct {
	// timers is sorted, the oldest first.
	timers []state.HealthTimer
	// oldest says what is wrong with the first.
	oldest  object.Finding
	updated time.Time
	// inherited is the last holder's timers, kept until this one has seen every object.
	inherited []state.HealthTimer
	// overdueBefore is true when the last holder stored Unhealthy and no timers, as the first release did.
	overdueBefore bool
	// stale is true when the last pass did not list the unhealthy objects.
	stale bool
}

func inheritHealth(timers []state.HealthTimer, reason state.Reason) healthClock {
	return healthClock{inherited: timers, overdueBefore: len(timers) == 0 && reason == state.Unhealthy}
}

// advanced returns the clock for the objects that are unhealthy now. One that it has no timer for begins at start.
func (c healthClock) advanced(unhealthy []apply.UnhealthyObject, start time.Time) healthClock {
	running := make(map[string]state.HealthTimer, len(c.timers))
	for _, timer := range slices.Concat(c.inherited, c.timers) {
		running[timer.Object] = timer
	}
	next := healthClock{inherited: c.inherited}
	for _, o := range unhealthy {
		timer, known := running[o.Object]
		if !known || timer.AppliedHash != o.AppliedHash {
			timer = state.HealthTimer{Object: o.Object, AppliedHash: o.AppliedHash, Since: start}
		}
		next.timers = append(next.timers, timer)
	}
	slices.SortFunc(next.timers, func(a, b state.HealthTimer) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Object, b.Object))
	})
	if i := slices.IndexFunc(unhealthy, func(o apply.UnhealthyObject) bool { return o.Object == next.timers[0].Object }); i >= 0 {
		next.oldest = unhealthy[i].Finding
	}
	return next
}

// deadline is when the first timer runs out; zero if none runs.
func (c healthClock) deadline(timeout time.Duration) time.Time {
	if len(c.timers) == 0 {
		return time.Time{}
	}
	return c.timers[0].Since.Add(timeout)
}

func (c healthClock) overdue(timeout time.Duration, now time.Time) bool {
	return len(c.timers) > 0 && !now.Before(c.deadline(timeout))
}

// mostListed is how many unhealthy objects the next pass should list.
func (c healthClock) mostListed(now time.Time) int {
	if now.Before(c.updated.Add(time.Second)) {
		return manyUnhealthy
	}
	return math.MaxInt
}

func (c healthClock) nextUpdate(timeout time.Duration, now time.Time) time.Time {
	if c.stale {
		return c.updated.Add(time.Second)
	}
	return future(c.deadline(timeout), now)
}

// afterPass returns the clock for what a pass found.
func (c healthClock) afterPass(summary apply.Summary, unhealthy []apply.UnhealthyObject, timeout time.Duration, now time.Time) healthClock {
	if len(unhealthy) < summary.Unhealthy {
		c.stale = true
		return c
	}
	start := now
	if c.overdueBefore {
		start = now.Add(-timeout)
	}
	next := c.advanced(unhealthy, start)
	next.updated = now
	if summary.Unwritten == 0 {
		next.inherited = nil
	}
	return next
}

// stored is the timers to keep in the head.
func (c healthClock) stored() []state.HealthTimer {
	if c.updated.IsZero() {
		return c.inherited
	}
	return c.timers[:min(len(c.timers), mostStoredTimers)]
}
