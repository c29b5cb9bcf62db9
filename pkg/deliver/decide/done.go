package decide

import (
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// mostAttempts is how often apply --wait=false tries a write that may yet succeed.
const mostAttempts = 5

// givesUp reports whether apply should stop trying the writes that have failed.
func (m Mode) givesUp(summary apply.Summary) bool {
	return summary.Hopeless || len(summary.Failed) == 0 || m == UntilWritten && summary.Attempts >= mostAttempts
}

// stopIfDone ends the work of apply once it has done all that it can.
func (d *step) stopIfDone() {
	s := &d.State
	switch {
	case s.Mode == Forever:
	case s.Begun():
		done, retry := s.done(d.seen, d.now)
		d.wakeAt(retry)
		switch {
		case !done || !d.appsDone():
		case d.owesRollback():
			d.wakeAt(d.now)
		default:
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
	case v.stage == unchosen:
		return true, time.Time{}
	case v.stage == blocked:
		return v.blockerFinal, time.Time{}
	case reason == state.ApplyFailed && now.Sub(s.admissionChanged) < admissionLag:
		// The refusal may be that of a policy which has just gone.
		return false, s.admissionChanged.Add(admissionLag)
	case reason == state.ApplyFailed:
		return s.Mode.givesUp(s.summary()), time.Time{}
	case reason == state.Progressing:
		return s.Head.Status.Written && s.Mode == UntilWritten && !now.Before(s.pruning.awaitedUntil(s.Mode)), time.Time{}
	}
	return true, time.Time{}
}

// appsDone is true once apply can do no more for any App.
func (d *step) appsDone() bool {
	s, done := &d.State, true
	for i := range s.apps {
		if a := &s.apps[i]; s.Chooses(a.Name) && !s.Head.Settings.Suspend && s.damage == nil {
			done = d.appDone(a) && done
		}
	}
	return done
}

func (d *step) appDone(a *app) bool {
	s := &d.State
	switch reason := a.health.reason; {
	case a.hold.cluster != "" && (!a.hold.final || !a.hold.until.IsZero()):
		return false
	case a.rendering.keepsApplyGoing():
		return false
	case !s.keeps(a) || !a.Current && !a.Removed && a.Rollback == nil:
		// If it waits for another App, that one keeps apply going.
		return true
	case reason == state.ApplyFailed && d.now.Sub(s.admissionChanged) < admissionLag:
		d.wakeAt(s.admissionChanged.Add(admissionLag))
		return false
	case reason == state.ApplyFailed:
		return s.Mode.givesUp(a.summary) || a.overdue(d.now)
	case reason == state.Progressing:
		return a.Status.Written && (s.Mode == UntilWritten || a.Rollback != nil) && !d.now.Before(a.pruning.awaitedUntil(s.Mode))
	case s.Mode == UntilWritten || a.Rollback != nil || !a.Current:
		return true
	case reason == state.Unhealthy:
		return !a.mayRollBack() || a.Proven || a.overdue(d.now) || !a.wasFailing
	}
	return a.health.reason != state.Ready || !d.watchedForOthers(a)
}

// watchedForOthers keeps apply at an App that is Ready: during a soak that a later
// wave waits for, and while its rollout may yet fail elsewhere in this wave.
func (d *step) watchedForOthers(a *app) bool {
	s, p := &d.State, d.State.appsJudged
	if s.SkipWaves || !RidesWaves(p.Cluster) || !d.now.Before(a.soakEnds()) && !a.mayRollBack() {
		return false
	}
	for i := range p.Fleet.Clusters {
		other := &p.Fleet.Clusters[i]
		declared, selected := p.Fleet.AppIn(a.Name, other.Name)
		if !selected || declared.Suspend || !RidesWaves(other) || other == p.Cluster || slices.Contains(p.app(a.Name).UnlikeRefs, declared.Ref) {
			continue
		}
		if other.Wave > p.Cluster.Wave && other.Wave <= s.LastWave && d.now.Before(a.soakEnds()) {
			return true
		}
		if other.Wave != p.Cluster.Wave || !a.mayRollBack() || a.Version.Revision != p.Revision {
			continue
		}
		progress := d.seen.Peer(other.Name)
		there := state.FindApp(progress.Apps, a.Name)
		if !progress.Final && (progress.Judged != p.Revision || there == nil || there.Status.Reason != state.Ready) {
			d.Awaits = append(d.Awaits, other.Name)
			return true
		}
	}
	return false
}

// Applied reports whether all that was chosen of a cluster is as a revision asks, and healthy if that was waited for.
func (c Config) Applied(p Progress, revision string) bool {
	needsHealth := c.Mode != UntilWritten
	if c.Chooses(fleet.ManifestsApp) && !p.Passed(revision, needsHealth) || len(p.Apps) > 0 && p.Judged != revision {
		return false
	}
	if reason := p.Status.Reason; p.outOfService() || reason == state.Unknown || reason == "" {
		return false
	}
	return !slices.ContainsFunc(p.Apps, func(a state.App) bool {
		reason := a.Status.Reason
		return c.Chooses(a.Name) && reason != state.Ready && reason != state.Suspended && (needsHealth || reason != state.Progressing || !a.Status.Written)
	})
}
