package reconcile

import (
	"cmp"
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

// timeHealth follows a pass.
func (t *term) timeHealth() {
	now := time.Now().UTC()
	if due := t.health.updated.Add(time.Second); t.summary.Unhealthy > manyUnhealthy && now.Before(due) {
		t.wakeAt(due)
		return
	}
	start := now
	if len(t.health.inherited) == 0 && t.health.updated.IsZero() && t.saved.Status.Reason == state.Unhealthy {
		// Older state has no timers.
		start = now.Add(-t.Timeout)
	}
	t.health = t.health.advanced(t.applier.Unhealthy(), start)
	t.health.updated = now
	if t.summary.Unwritten == 0 {
		t.health.inherited = nil
	}
	t.head.HealthTimers = slices.Clone(t.health.timers[:min(len(t.health.timers), mostStoredTimers)])
	if !t.health.overdue(t.Timeout, now) {
		t.wakeAt(t.health.deadline(t.Timeout))
	}
}
