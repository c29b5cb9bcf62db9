package decide

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

const (
	// saveInterval gathers small changes of status, such as a rollout's progress, into one write.
	saveInterval = time.Second
	// appSaveInterval is the least time between saves for the transitions of Apps.
	appSaveInterval = 250 * time.Millisecond
	// admissionLag is how long an API server may go on enforcing what has been deleted or changed.
	admissionLag = 7 * time.Second

	rewrittenNotice = "the stored state was damaged from outside, and has been written again whole"
)

// saves is how the state differs from what was last saved.
type saves struct {
	stored state.Head
	// objects is true when the inventory has changed. It is saved before the next pass or report.
	objects bool
	// wanted is true when a save is needed soon though the head may be the same, as for new applied hashes.
	wanted bool
	// due is when small changes are saved; zero while there are none. last is when the last save was.
	due, last time.Time
	// rewriting is true from when the stored state is found destroyed until it has been written again.
	rewriting bool
}

// Lockout is admission refusing Exclave's own writes. Work goes on meanwhile, from memory.
type Lockout struct {
	// State and Lease say why each cannot be written; empty when it can.
	State, Lease string
	// Tried is when the last refused save began.
	Tried, RetryAt time.Time
	// Changed is when a commit last changed an object, which may have been the cause.
	Changed time.Time
}

func (l Lockout) cause() string {
	if l.State != "" {
		return l.State
	}
	return l.Lease
}

// RetryDue reports whether it is time to try a refused save again.
func (l Lockout) RetryDue(now time.Time) bool { return l.State != "" && !now.Before(l.RetryAt) }

// lasts reports whether the lockout has outlasted the last change, so that waiting will not end it.
func (l Lockout) lasts(now time.Time) bool {
	if l.State != "" {
		return l.Tried.After(l.Changed.Add(admissionLag))
	}
	return l.Lease != "" && !now.Before(l.Changed.Add(admissionLag))
}

// Message is the lockout as a status tells it.
func (l Lockout) Message() string {
	return fmt.Sprintf("Exclave's own writes to %s are refused: %s", contract.Namespace, l.cause())
}

// noticeOutsideChange plans the saves that undo what others have done to the stored state.
func (s *State) noticeOutsideChange(seen Observed) {
	if seen.News == state.Annotated && seen.Record.Successor != "" {
		// This holder stays, and saving withdraws the request.
		s.saves.wanted = true
	}
	if s.damage != nil {
		return
	}
	destroyed := seen.News == state.Destroyed || seen.ChunksLost
	s.saves.rewriting = s.saves.rewriting || destroyed
	if s.saves.rewriting && seen.Lockout.State == "" {
		s.Head.Status.Notice, s.saves.objects = rewrittenNotice, true
	}
	s.saves.objects = s.saves.objects || destroyed
}

// isDue is true at once for a transition, and after saveInterval for a smaller change.
func (s *saves) isDue(head state.Head, retryDue bool, now time.Time) bool {
	if s.objects || retryDue {
		return true
	}
	if !s.wanted && reflect.DeepEqual(head, s.stored) {
		s.due = time.Time{}
		return false
	}
	if isTransition(s.stored.Status, head.Status) {
		s.due = now
	} else if appsMoved(s.stored, head) {
		// Hundreds of Apps may become Ready one after another.
		s.due = s.last.Add(appSaveInterval)
	} else if s.due.IsZero() {
		s.due = now.Add(saveInterval)
	}
	return !now.Before(s.due)
}

func isTransition(was, is state.Status) bool {
	// Behind names each cluster of an earlier wave in turn, and those may be thousands.
	return is.Reason != was.Reason || is.Written != was.Written || is.CutOff != was.CutOff || (is.Behind == "") != (was.Behind == "")
}

func appsMoved(was, is state.Head) bool {
	return was.Judged != is.Judged || !slices.EqualFunc(was.Apps, is.Apps, func(a, b state.App) bool {
		return a.Name == b.Name && a.Status.Reason == b.Status.Reason && a.Status.Written == b.Status.Written
	})
}

// save returns the action, and counts it as done: a save that fails ends the work on this state.
func (s *State) save(now time.Time) Save {
	save := s.Snapshot()
	s.saves = saves{stored: s.Head, last: now, rewriting: s.saves.rewriting}
	return save
}

// Snapshot is a save of the state as it is.
func (s *State) Snapshot() Save {
	return Save{Head: s.Head, Inventory: s.Inventory, Roster: s.Roster, Objects: s.saves.objects, Incomplete: s.outline != nil}
}

// Unsaved reports whether a last save would spare the next holder some work.
func (s *State) Unsaved() bool { return s.saves.wanted || !s.saves.due.IsZero() }
