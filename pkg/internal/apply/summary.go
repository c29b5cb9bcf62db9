package apply

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// Finding is something wrong with one object.
type Finding struct {
	Object string `json:"object"`
	Detail string `json:"detail"`
}

func (f Finding) String() string { return f.Object + ": " + f.Detail }

// Summary is how the cluster stood after the last pass. Each list is sorted.
type Summary struct {
	Failed, Drifted, Contested []Finding
	// Unhealthy counts the objects that are written and not healthy.
	Unhealthy      int
	FirstUnhealthy Finding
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

// Summary costs time for what is unsettled alone.
func (a *Applier) Summary() Summary {
	s := Summary{Hopeless: true}
	for _, k := range a.order {
		switch {
		case k.watch != nil && k.watch.failure() != nil:
			s.passAt(time.Now())
			if s.Unwritten += len(k.objects); len(k.objects) > 0 {
				s.failed(RefOf(k.objects[0].Object), retry{err: k.watch.failure(), failures: k.retry.failures + 1, at: time.Now()})
			}
		case k.watch != nil:
			s.addAilments(k.ailments)
			for t := range k.unsettled {
				s.add(t, a.options.Drift.Mode)
			}
		case len(k.objects) > 0:
			s.Unwritten += len(k.objects)
			s.failed(RefOf(k.objects[0].Object), k.retry)
		}
	}
	for _, findings := range [][]Finding{s.Failed, s.Drifted, s.Contested} {
		slices.SortFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Object, b.Object) })
	}
	s.Hopeless = s.Hopeless && len(s.Failed) > 0
	return s
}

func (s *Summary) add(t *tracked, mode fleet.DriftMode) {
	ref := RefOf(t.Object)
	s.failed(ref, t.retry)
	if t.Receipt == 0 {
		s.Unwritten++
	}
	if t.drift != "" {
		s.Drifted = append(s.Drifted, Finding{ref.String(), t.drift})
	}
	if !t.fight.contested() {
		return
	}
	s.Contested = append(s.Contested, Finding{ref.String(), fmt.Sprintf(
		"%s keeps changing it, so repairs are backing off; take the field out of Git, or list it under drift.ignore",
		cmp.Or(t.fight.rival, "an unnamed writer"))})
	if t.drift != "" && t.retry.err == nil && mode != fleet.DriftReport {
		s.passAt(t.fight.next())
	} else {
		s.passAt(t.fight.next().Add(truce))
	}
}

func (s *Summary) failed(ref Ref, r retry) {
	if r.err != nil {
		s.Failed = append(s.Failed, Finding{ref.String(), r.err.Error()})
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
