package apply

import (
	"cmp"
	"slices"

	"github.com/exclave-dev/exclave/pkg/object"
)

// unhealthySet is an App's unhealthy objects, by kind and name. They stand apart from
// the unsettled ones, so that a large rollout does not slow each pass.
type unhealthySet struct {
	objects []*tracked
	stalled int
}

// setHealth records an object's health, in the object and in its App.
func (t *tracked) setHealth(h health) {
	if t.health == h {
		return
	}
	set := &t.app.unhealthy
	i, known := slices.BinarySearchFunc(set.objects, t, func(a, b *tracked) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.APIVersion, b.APIVersion))
	})
	if known {
		set.objects = slices.Delete(set.objects, i, i+1)
	}
	if t.health.stalled {
		set.stalled--
	}
	t.health = h
	if h.unhealthy != "" {
		set.objects = slices.Insert(set.objects, i, t)
	}
	if h.stalled {
		set.stalled++
	}
}

// unhealthyObjects is those that count. With SkipHealth that is only a failed hook, and a step that others wait for.
func (app *appState) unhealthyObjects() []*tracked {
	if !app.SkipHealth {
		return app.unhealthy.objects
	}
	var counted []*tracked
	for _, t := range app.unhealthy.objects {
		if t.order.Hook && t.health.stalled || app.blocker != nil && t.step == app.blocker.step {
			counted = append(counted, t)
		}
	}
	return counted
}

// worst is the object that status names: one that has failed if any has, or else the first. It is nil when all are healthy.
func (app *appState) worst() *tracked {
	objects := app.unhealthyObjects()
	if len(objects) == 0 {
		return nil
	}
	if app.unhealthy.stalled == 0 {
		return objects[0]
	}
	return objects[max(0, slices.IndexFunc(objects, func(t *tracked) bool { return t.health.stalled }))]
}

// healthAs is what counts of the object towards its App's health. What Exclave generates counts towards a link's.
func (t *tracked) healthAs(live *liveObject) health {
	switch {
	case t.Generated, t.skip == ignoredInGit, t.skip == ignoredInCluster, t.skip == textLost, t.unwritten(), t.app.RolledBack && t.RunsOnce():
		return health{}
	case t.order.Helm && !t.RunsOnce() && !t.Ref().IsCRD():
		// Helm waits only for the hooks that run.
		return health{}
	case live != nil && t.access != accessGranted:
		return health{unhealthy: "whether its App may read it is not known yet"}
	case live != nil && live.health == (health{}) && t.order.Hook && t.RunsOnce() && t.app.checks[t.kind.gvk.GroupKind()] == nil:
		return health{unhealthy: "it is suspended, and has not run"}
	case live != nil:
		h := live.health
		h.unhealthy = t.withhold(h.unhealthy)
		return h
	case t.AppliedHash == object.RunFailed:
		return health{unhealthy: "it failed, and has been deleted; change it in Git to run it again", stalled: true}
	case t.AppliedHash == object.RunAbandoned:
		return health{unhealthy: "it was deleted before it finished; change it in Git to run it again", stalled: true}
	case t.AppliedHash != object.RunSucceeded && t.RunsOnce():
		return health{unhealthy: "how it ended is not known yet"}
	case t.drift == "" && t.skip == notSkipped && !t.app.Paused && !t.order.Hook && !t.AppliedHash.Ended():
		// It went after the pass had looked for drift. What waits for it must not go ahead meanwhile.
		return health{unhealthy: "it has just been deleted"}
	}
	return health{}
}

// UnhealthyObject is a manifest that is written and not healthy.
type UnhealthyObject struct {
	object.Finding
	App string
	// AppliedHash changes when the object's content does.
	AppliedHash object.AppliedHash
}

// Unhealthy lists what Summaries only counts, by App.
func (a *Applier) Unhealthy() []UnhealthyObject {
	var all []UnhealthyObject
	for name, app := range a.apps {
		for _, t := range app.unhealthyObjects() {
			all = append(all, UnhealthyObject{Finding: t.finding(t.health.unhealthy), App: name, AppliedHash: t.AppliedHash})
		}
	}
	slices.SortStableFunc(all, func(x, y UnhealthyObject) int { return cmp.Compare(x.App, y.App) })
	return all
}
