package apply

import (
	"cmp"
	"slices"

	"github.com/exclave-dev/exclave/pkg/object/marks"
)

// setOrder keeps an App's objects as ordered ones, if their marks put them in several steps.
func (app *appState) setOrder(objects []*tracked) {
	app.setHelmHooks(objects)
	marked := slices.ContainsFunc(objects, func(t *tracked) bool { return (t.order.Hook || t.order.Wave != 0) && !t.order.Helm })
	switch {
	case app.Paused:
	case app.RolledBack, app.Unordered:
		app.ordered = app.helmHooks
	case len(app.helmHooks) > 0:
		app.ordered, app.writtenIsEnough = objects, app.SkipHealth && !marked
	case marked && slices.ContainsFunc(objects, func(t *tracked) bool { return t.step != objects[0].step }):
		app.ordered = objects
	}
}

// holdLaterSteps begins a pass. What the last one found of the first steps may no longer be true.
func (a *Applier) holdLaterSteps() {
	for _, app := range a.apps {
		app.hold(func(*tracked) progress { return progressUnwritten })
	}
}

// releaseSteps lets go of what no longer has to wait, and reports whether this pass has yet to try any of that.
func (p *pass) releaseSteps() (more bool) {
	for _, app := range p.apps {
		for _, t := range app.hold((*tracked).progress) {
			more, p.released[t] = more || !p.released[t], true
			if t.waited && t.kind.watch == nil {
				// An earlier step may have been the operator that defines the kind.
				t.kind.retry = retry{}
			}
		}
		for _, t := range app.ordered {
			t.waited = t.held
		}
	}
	return more
}

// hold marks the objects that have to wait, and returns those that no longer do.
func (app *appState) hold(progressOf func(*tracked) progress) (released []*tracked) {
	app.blocker = nil
	if !slices.ContainsFunc(app.ordered, func(t *tracked) bool { return t.AppliedHash == 0 }) {
		return nil
	}
	inputs := make([]orderInput, len(app.ordered))
	for i, t := range app.ordered {
		inputs[i] = orderInput{step: t.step, progress: progressOf(t)}
		if t.holdsTheRest() {
			inputs[i].progress = min(inputs[i].progress, progressUnhealthy)
		}
		// A mark in the cluster may be taken off at any moment, and the object must then wait its turn.
		inputs[i].isNew = t.AppliedHash == 0 && (t.skip == notSkipped || t.skip == ignoredInCluster)
		inputs[i].changesRights = t.Ref().IsRBAC() && !t.order.Helm && t.kind.watch != nil && t.kind.watch.get(t.name) != nil
	}
	held, blocker := decideOrder(inputs)
	for i, t := range app.ordered {
		held[i] = held[i] || app.awaitsPruning && t.step.phase == marks.PostSync && !t.order.Helm && inputs[i].isNew && !inputs[i].changesRights
		if t.held && !held[i] {
			released = append(released, t)
		}
		t.held = held[i]
	}
	if blocker >= 0 {
		app.blocker = app.ordered[blocker]
	}
	return released
}

func (t *tracked) progress() progress {
	switch {
	case !t.kind.isListed() || !t.kind.assessed || t.unwritten():
		return progressUnwritten
	case t.app.writtenIsEnough && !t.order.Hook:
	case t.health.stalled:
		return progressFailed
	case t.health.unhealthy != "", t.drift != "" && t.retry.err != nil:
		return progressUnhealthy
	}
	return progressDone
}

// whyHeld says what the App's held objects wait for.
func (app *appState) whyHeld() string {
	if app.blocker == nil {
		return "it waits for pruning"
	}
	blocker, what := app.blocker, "an earlier sync wave's "
	if blocker.order.Hook {
		what = "the hook "
	} else if blocker.step.phase == setupPhase {
		what = ""
	}
	return "it waits for " + what + blocker.Ref().String() + ": " + cmp.Or(blocker.health.unhealthy, blocker.drift, "it is not written yet")
}

// defersPruning is true until the App's PreSync hooks are done and all is written. As in Argo CD,
// PostSync hooks come after pruning: what has left may be what keeps its successor from being healthy.
func (app *appState) defersPruning(summary Summary) bool {
	unwritten := summary.Unwritten
	for _, t := range app.ordered {
		if t.step.phase == marks.PreSync && (t.order.Helm || t.progress() != progressDone) {
			return true
		}
		if t.step.phase == marks.PostSync && (t.held || t.unwritten()) {
			unwritten--
		}
	}
	return unwritten > 0
}

// releaseAfterPruning lets go of the PostSync hooks of each App whose leftovers have had their turn.
func (p *pruner) releaseAfterPruning() {
	deferred := map[*appState]bool{}
	for _, d := range p.results {
		deferred[d.app] = deferred[d.app] || d.State == Deferred
	}
	for name, app := range p.apps {
		if !app.awaitsPruning || deferred[app] && app.defersPruning(p.summaries[name]) {
			continue
		}
		app.awaitsPruning = false
		p.owesPass = p.owesPass || slices.ContainsFunc(app.ordered, func(t *tracked) bool { return t.held })
	}
}

// OwesPass is true when Prune has let go of hooks. Converge must then come before Summaries, which would say that they wait.
func (a *Applier) OwesPass() bool { return a.owesPass }
