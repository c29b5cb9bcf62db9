package notify

import (
	"slices"
	"time"
)

const (
	// repeatWindow is as long as the one in which notification-controller drops repeats.
	repeatWindow = 5 * time.Minute
	// In one window, a cluster or an App sends the same event mostRepeats times at once,
	// and mostOfAReason events that differ only in their messages.
	mostRepeats, mostOfAReason = 3, 20
)

// limiter keeps an object that drifts or fails again and again from flooding the
// receiver. Repeats are held back and merged, never simply dropped, because the
// last event decides a commit's status. It has a window for each subject.
type limiter map[subject]*window

type window struct {
	ends time.Time
	sent map[eventKey]int
	held []heldEvent
}

type heldEvent struct {
	key eventKey
	*pending
}

// eventKey is equal for repeats. With no message, it stands for all the events of a reason.
type eventKey struct {
	revision, reason, message string
	failure                   bool
}

// admit returns the events to queue now, and how many were lost by merging unlike ones.
func (l limiter) admit(event *pending) (due []*pending, lost int) {
	due = l.expire(event.subject(), event.at)
	w := l[event.subject()]
	if w == nil {
		w = &window{ends: event.at.Add(repeatWindow), sent: map[eventKey]int{}}
		l[event.subject()] = w
	}
	ofReason := eventKey{revision: event.Revision, reason: event.Reason, failure: event.Failure}
	exact := ofReason
	exact.message = event.Message
	switch {
	case w.sent[exact] >= mostRepeats:
		return due, w.hold(exact, event)
	case w.sent[ofReason] >= mostOfAReason:
		return due, w.hold(ofReason, event)
	}
	w.sent[exact]++
	w.sent[ofReason]++
	// What was held goes first, to keep the subject's events in order.
	return append(append(due, w.flush()...), event), 0
}

// release returns what was held in the windows that have ended.
func (l limiter) release(now time.Time) (due []*pending) {
	for about := range l {
		due = append(due, l.expire(about, now)...)
	}
	slices.SortStableFunc(due, func(a, b *pending) int { return a.at.Compare(b.at) })
	return due
}

// expire ends a subject's window if its time has come. What was still repeating starts the next one at its limit.
func (l limiter) expire(about subject, now time.Time) []*pending {
	w := l[about]
	if w == nil || now.Before(w.ends) {
		return nil
	}
	if len(w.held) == 0 {
		delete(l, about)
		return nil
	}
	next := &window{ends: now.Add(repeatWindow), sent: map[eventKey]int{}}
	for _, held := range w.held {
		next.sent[held.key] = w.sent[held.key]
	}
	l[about] = next
	return w.flush()
}

// hold puts an event last, in place of the one that it repeats.
func (w *window) hold(key eventKey, event *pending) (lost int) {
	if i := slices.IndexFunc(w.held, func(held heldEvent) bool { return held.key == key }); i >= 0 {
		earlier := w.held[i]
		event.merged = earlier.merged + 1
		if earlier.Message != event.Message {
			lost = 1
		}
		w.held = slices.Delete(w.held, i, i+1)
	}
	w.held = append(w.held, heldEvent{key, event})
	return lost
}

func (w *window) flush() (due []*pending) {
	for _, held := range w.held {
		due = append(due, held.pending)
	}
	w.held = nil
	return due
}
