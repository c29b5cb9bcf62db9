package apply

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Summary is how the cluster stood after the last pass. Each list is sorted.
type Summary struct {
	Failed, Drifted, Contested []object.Finding
	// Waiting is why objects are not written yet that nothing has refused.
	Waiting []object.Finding
	// Unwatched is what a mark leaves alone, and the kinds whose drift no watch shows.
	Unwatched []object.Finding
	// Unhealthy counts the objects that are written and not healthy.
	Unhealthy      int
	FirstUnhealthy object.Finding
	// Unwritten counts the objects whose text in Git has not reached the cluster.
	Unwritten int
	// Hopeless is true when there are failures, and trying again is unlikely to mend any.
	Hopeless bool
	// Attempts is how often the least tried of the failures has been tried.
	Attempts int
	// Stalled is true when waiting will not make some object healthy.
	Stalled bool
	// NextPass is when a retry falls due; zero when none will.
	NextPass time.Time
}

// Summaries has a Summary for each App that was given to Want.
func (a *Applier) Summaries() map[string]Summary {
	all, summaries := a.summary(), map[string]Summary{}
	for name := range a.apps {
		summaries[name] = all
	}
	return summaries
}

func (a *Applier) summary() Summary {
	s := Summary{Hopeless: true}
	for _, k := range a.order {
		s.addKind(k, a.apps[""].Drift.Mode)
	}
	if worst, found := a.worst(); found {
		s.FirstUnhealthy, s.Stalled = object.Finding{Object: worst.Object.Ref().String(), Detail: worst.why}, worst.stalled
		if a.diagnosis.object == worst.Object.Ref() {
			s.FirstUnhealthy.Detail = cmp.Or(a.diagnosis.trouble, worst.why)
			s.passAt(a.diagnosis.recheck.at)
		}
	}
	for _, findings := range [][]object.Finding{s.Failed, s.Drifted, s.Contested, s.Waiting, s.Unwatched} {
		slices.SortFunc(findings, func(a, b object.Finding) int { return cmp.Compare(a.Object, b.Object) })
	}
	s.Hopeless = s.Hopeless && len(s.Failed) > 0
	return s
}

func (s *Summary) addKind(k *kind, mode fleet.DriftMode) {
	if k.watch != nil && k.watch.hasAnswered() && k.watch.failure() == nil {
		s.Unhealthy += len(k.unhealthy.objects)
		for t := range k.unsettled {
			s.add(t, mode)
		}
		if k.watch.polled() && len(k.objects) > 0 {
			s.Unwatched = append(s.Unwatched, object.Finding{Object: "each " + k.gvk.Kind, Detail: "the cluster refuses to watch this kind, so it is listed every few seconds"})
		}
		return
	}
	trouble := k.retry
	switch {
	case k.watch == nil:
	case k.watch.hasAnswered():
		trouble = retry{err: k.watch.failure(), failures: k.retry.failures + 1, at: time.Now()}
		s.passAt(trouble.at)
	case k.retry.err != nil || time.Since(k.watch.opened) > listTimeout:
		trouble = retry{err: cmp.Or(k.retry.err, errNotListed), failures: k.retry.failures + 1, at: k.watch.opened.Add(listRestart)}
	default:
		trouble = retry{err: waiting(errNotListed.Error()), at: k.watch.opened.Add(listTimeout)}
	}
	if len(k.objects) > 0 {
		s.Unwritten += len(k.objects)
		s.failed(k.objects[0].Object.Ref(), trouble)
	}
}

func (s *Summary) add(t *tracked, mode fleet.DriftMode) {
	ref := t.Object.Ref()
	s.failed(ref, t.retry)
	if t.unwritten() {
		s.Unwritten++
	}
	if why := t.skip.describe(); why != "" {
		s.Unwatched = append(s.Unwatched, object.Finding{Object: ref.String(), Detail: why})
	}
	if t.drift != "" {
		s.Drifted = append(s.Drifted, object.Finding{Object: ref.String(), Detail: t.drift})
	}
	if !t.conflict.contested() {
		return
	}
	s.Contested = append(s.Contested, object.Finding{Object: ref.String(), Detail: fmt.Sprintf(
		"%s keeps changing %s, so repairs are backing off; take the field out of Git, or list it under drift.ignore",
		cmp.Or(t.conflict.writer, "an unnamed writer"), cmp.Or(t.conflict.field, "it"))})
	if t.drift != "" && t.retry.err == nil && mode != fleet.DriftReport {
		s.passAt(t.conflict.next())
	} else {
		s.passAt(t.conflict.next().Add(resetAfter))
	}
}

func (s *Summary) failed(ref object.Ref, r retry) {
	if r.waits() {
		s.Waiting = append(s.Waiting, object.Finding{Object: ref.String(), Detail: r.err.Error()})
		s.passAt(r.at)
	} else if r.err != nil {
		s.Failed = append(s.Failed, object.Finding{Object: ref.String(), Detail: r.err.Error()})
		s.Hopeless = s.Hopeless && r.hopeless()
		s.Attempts = min(cmp.Or(s.Attempts, r.failures), r.failures)
		s.passAt(r.at)
	}
}

func (s *Summary) passAt(at time.Time) {
	if s.NextPass.IsZero() || at.Before(s.NextPass) {
		s.NextPass = at
	}
}
