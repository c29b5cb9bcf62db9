package decide

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// keepForRollback sets aside an App's content before new content replaces it, if it is the last to have been healthy.
func (r *appRound) keepForRollback(a *app, proposed *ProposedApp) {
	var objects []object.Object
	switch healthy := a.Proven || !a.ReadySince.IsZero(); {
	case a.Version.Content == "":
		return
	case healthy && a.Rollback == nil:
		a.Healthy, objects = &state.HealthyVersion{AppVersion: a.Version, Settings: a.Settings}, r.Inventory.ObjectsOf(a.Name)
	case r.canRollBack(a):
		objects = r.previousOf(a.Name)
	default:
		return
	}
	// A rollback must not delete what the new content takes from other Apps.
	kept := map[object.Identity]bool{}
	for _, o := range objects {
		kept[o.Identity()] = true
	}
	for _, entry := range r.Inventory.Entries {
		if o := entry.Object; o.App != a.Name && !o.Generated && r.claims.owners[o.Identity()] == proposed.Name && !kept[o.Identity()] {
			o.App = a.Name
			objects = append(objects, o)
		}
	}
	healthy := *a.Healthy
	healthy.Objects = r.Salt.Digest(objects)
	a.Healthy, r.previous[a.Name] = &healthy, objects
}

func (r *appRound) previousOf(name string) []object.Object {
	if objects, replaced := r.previous[name]; replaced {
		return objects
	}
	return slices.DeleteFunc(slices.Clone(r.Inventory.Previous), func(o object.Object) bool { return o.App != name })
}

func (r *appRound) canRollBack(a *app) bool {
	return a.Healthy != nil && a.Healthy.Objects == r.Salt.Digest(r.previousOf(a.Name))
}

func replacePrevious(previous []object.Object, replacements map[string][]object.Object) []object.Object {
	next := slices.DeleteFunc(slices.Clone(previous), func(o object.Object) bool { _, replaced := replacements[o.App]; return replaced })
	for _, objects := range replacements {
		next = append(next, objects...)
	}
	slices.SortFunc(next, func(a, b object.Object) int {
		return cmp.Or(cmp.Compare(a.App, b.App), a.Identity().Compare(b.Identity()))
	})
	return next
}

// mayRollBack is false of what a rollback put in force, and of the content that it would put back.
func (a *app) mayRollBack() bool {
	return a.Healthy != nil && a.Rollback == nil && !a.Removed && !a.Settings.Suspend && a.Healthy.Content != a.Version.Content
}

// rolloutFailed is true once waiting will not make content healthy that has never been so for its whole soak.
func (a *app) rolloutFailed(now time.Time) bool {
	switch {
	case !a.observed || a.Proven:
		return false
	case a.health.reason == state.Unhealthy:
		return !a.wasFailing || a.overdue(now)
	case a.health.reason == state.ApplyFailed:
		return a.summary.Hopeless || a.overdue(now)
	}
	return false
}

// rollBackFailures needs no Git for a failure in this cluster.
func (r *appRound) rollBackFailures() {
	for i := range r.apps {
		a := &r.apps[i]
		if !a.mayRollBack() || !r.Chooses(a.Name) {
			continue
		}
		rollback, failed := state.Rollback{Why: a.health.message}, a.rolloutFailed(r.now)
		if !failed {
			rollback, failed = r.failureInWave(a)
		}
		if failed && r.canRollBack(a) {
			r.rollBack(a, rollback)
		}
	}
}

// failureInWave finds a cluster of the same wave that has rolled back what the same commit brought.
func (r *appRound) failureInWave(a *app) (state.Rollback, bool) {
	p := r.appsJudged
	if p == nil || !RidesWaves(p.Cluster) || r.SkipWaves {
		return state.Rollback{}, false
	}
	for _, name := range r.seen.RolledBack {
		other := p.Fleet.Cluster(name)
		if other == nil || other == p.Cluster || other.Wave != p.Cluster.Wave || !HoldsWaves(other) {
			continue
		}
		there := state.FindApp(r.seen.Peer(name).Apps, a.Name)
		if there == nil || there.Rollback == nil || there.Rollback.In != "" {
			continue
		}
		if failed := there.Rollback.Failed; failed.Revision == a.Version.Revision && failed.Ref == a.Version.Ref {
			return state.Rollback{Why: there.Rollback.Why, In: name}, true
		}
	}
	return state.Rollback{}, false
}

func (r *appRound) rollBack(a *app, rollback state.Rollback) {
	rollback.Failed, rollback.Settings = a.Version, a.Settings
	rollback.Why = phrase.Shorten(rollback.Why, state.LongestDetail)
	r.contents[a.Name], r.begun = restored(a.Name, r.Inventory, r.previousOf(a.Name)), true
	a.History = withOutcome(a.History, reasonAndMessage{state.RolledBack, rollback.Why}, false)
	a.StillInGit, a.Current, a.Rollback = a.Current, false, &rollback
	// The old health checks go with the old objects. The account stays, or a right that was taken away would return.
	a.Settings.Health, a.Settings.Namespace = a.Healthy.Settings.Health, a.Healthy.Settings.Namespace
	a.begin(a.Healthy.AppVersion, true, r.now)
}

// restored is an App's objects after a rollback. What holds data keeps its new form, since an older
// schema or size may lose some, and nothing that runs to completion is run again.
func restored(app string, inv object.Inventory, previous []object.Object) (objects []object.Object) {
	settled := map[object.Identity]bool{}
	for _, entry := range inv.Entries {
		stays := entry.App == app && entry.AppliedHash != 0 && (entry.Ref().HoldsData() || entry.RunsOnce())
		if stays {
			objects = append(objects, entry.Object)
		}
		settled[entry.Identity()] = stays || entry.App != app
	}
	for _, o := range previous {
		if !settled[o.Identity()] && !o.RunsOnce() {
			objects = append(objects, o)
		}
	}
	return objects
}

// staysRolledBack is true while Git asks for just what failed, and that is still rolled back where it failed.
func (g *gates) staysRolledBack(a *app) (_ hold, stays bool) {
	if a.Rollback == nil || !a.StillInGit {
		return hold{}, false
	}
	in, f := a.Rollback.In, g.proposal.Fleet
	if in == "" {
		return hold{}, true
	}
	if declared, selected := f.AppIn(a.Name, in); !selected || declared.Ref != a.Rollback.Failed.Ref || f.Cluster(in).Wave != g.proposal.Cluster.Wave || !HoldsWaves(f.Cluster(in)) || g.state.SkipWaves {
		return hold{}, false
	}
	other := g.peer(in)
	if other.Judged != g.proposal.Revision {
		return hold{cluster: in, final: other.Final}, true
	}
	there := state.FindApp(other.Apps, a.Name)
	return hold{}, there != nil && there.Rollback != nil
}

// asksFor reports whether proposed content, of some digest, is an App's last attempt: what is in force, or what was rolled back.
func asksFor(a state.App, content string, settings fleet.AppSettings) bool {
	if a.Rollback == nil {
		return content == a.Version.Content
	}
	failed := a.Rollback.Settings
	return content == a.Rollback.Failed.Content && equality.Semantic.DeepEqual(settings.Health, failed.Health) &&
		settings.ServiceAccount == failed.ServiceAccount && settings.Rollout.OnFailure == failed.Rollout.OnFailure
}

// OwnRollbacks lists what has failed in a cluster itself, and been rolled back.
func (p Progress) OwnRollbacks() (failed []state.AppVersion) {
	for i := range p.Apps {
		if rollback := p.Apps[i].Rollback; rollback != nil && rollback.In == "" {
			failed = append(failed, rollback.Failed)
		}
	}
	return failed
}
