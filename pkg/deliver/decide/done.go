package decide

import (
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

// mostAttempts is how often apply --wait=false tries a write that may yet succeed.
const mostAttempts = 5

// stopIfDone ends the work of apply once it has done all that it can.
func (d *step) stopIfDone() {
	s := &d.State
	switch {
	case s.Mode == Forever:
	case s.verdict.stage != unjudged:
		done, retry := s.done(d.seen, d.now)
		d.wakeAt(retry)
		if done {
			d.do(Stop{Done})
		}
	case d.seen.Git.failedSince(s.Began):
		progress := s.progress()
		progress.Status = state.Status{Reason: state.Refused, Message: d.seen.Git.Problem}
		d.do(Publish{progress}, Stop{Done})
	}
}

// Begun reports whether a built proposal has been judged.
func (s *State) Begun() bool { return s.verdict.stage != unjudged }

// done also returns when the passing of time alone may change its answer.
func (s *State) done(seen Observed, now time.Time) (done bool, retry time.Time) {
	reason, lockout, v := s.Head.Status.Reason, seen.Lockout, s.verdict
	if reason == state.Refused {
		// What was just applied may be about to end the lockout.
		if s.outline == nil && !lockout.lasts(now) {
			return false, future(lockout.Changed.Add(admissionLag), now)
		}
		reason, _ = s.deliveryReason(now)
	}
	switch {
	case v.proposal.Revision != seen.Git.Revision:
		return s.Head.Settings.Suspend, time.Time{}
	case v.stage == blocked:
		other := seen.Peer(v.blocker)
		return other.Final && !s.passes(v.proposal.Fleet.Cluster(v.blocker), other, v.proposal.Revision), time.Time{}
	case reason == state.ApplyFailed && now.Sub(s.admissionChanged) < admissionLag:
		// The refusal may be that of a policy which has just gone.
		return false, s.admissionChanged.Add(admissionLag)
	case reason == state.ApplyFailed:
		summary := s.summary()
		return summary.Hopeless || len(summary.Failed) == 0 || s.Mode == UntilWritten && summary.Attempts >= mostAttempts, time.Time{}
	case reason == state.Progressing:
		return s.Head.Status.Written && s.Mode == UntilWritten && !now.Before(s.pruning.awaitedUntil(s.Mode)), time.Time{}
	}
	return true, time.Time{}
}
