package decide

import (
	"cmp"
	"iter"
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
	render, whole := r.releases().renderOf(a)
	switch healthy := a.Proven || !a.ReadySince.IsZero(); {
	case a.Version.Content == "":
		return
	case healthy && a.Rollback == nil && whole:
		a.Healthy, objects = &state.HealthyVersion{AppVersion: a.Version, Settings: a.Settings, Release: a.Chart}, slices.Clone(render)
	case healthy && a.Rollback == nil && a.Chart.Render == "":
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
			if entry.AppliedHash == 0 || r.accountOf(o.App) != proposed.Settings.ServiceAccount {
				// The other App's text must not be written with rights that it never had.
				at := slices.IndexFunc(proposed.Objects, func(p object.Object) bool { return p.Identity() == entry.Identity() })
				if at < 0 {
					continue
				}
				o = proposed.Objects[at]
			}
			o.App = a.Name
			objects = append(objects, o)
		}
	}
	healthy := *a.Healthy
	healthy.Objects = r.Salt.Digest(objects)
	a.Healthy, r.previous[a.Name] = &healthy, objects
}

func (r *appRound) accountOf(name string) fleet.Account {
	if a := r.apps.find(name); a != nil {
		return a.Settings.ServiceAccount
	}
	return fleet.Account{}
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
		if rollback, due := r.dueRollback(&r.apps[i]); due {
			r.rollBack(&r.apps[i], rollback)
		}
	}
}

func (r *appRound) dueRollback(a *app) (_ state.Rollback, due bool) {
	if !a.mayRollBack() || !r.Chooses(a.Name) {
		return state.Rollback{}, false
	}
	rollback, failed := state.Rollback{Why: a.health.message}, a.rolloutFailed(r.now)
	if !failed {
		rollback, failed = r.failureInWave(a)
	}
	return rollback, failed && r.canRollBack(a)
}

// owesRollback is true when one has fallen due since the Apps were considered: time passes, and peers fail, during a save.
func (d *step) owesRollback() bool {
	s, seen := &d.State, d.seen
	if s.Head.Settings.Suspend || s.damage != nil {
		return false
	}
	if s.appsJudged != nil {
		// Peer may know of a rollback that came after the list was made.
		seen.RolledBack = nil
		for i := range s.appsJudged.Fleet.Clusters {
			seen.RolledBack = append(seen.RolledBack, s.appsJudged.Fleet.Clusters[i].Name)
		}
	}
	r := newAppRound(s, seen, d.now)
	for i := range s.apps {
		if _, due := r.dueRollback(&s.apps[i]); due {
			return true
		}
	}
	return false
}

// rolledBackInWave yields those of some clusters that are in this one's wave, and where an App has failed and been rolled back.
func (c Config) rolledBackInWave(p *Proposal, app string, clusters []string, peer func(string) Progress) iter.Seq2[string, Progress] {
	return func(yield func(string, Progress) bool) {
		if p == nil || !RidesWaves(p.Cluster) || c.SkipWaves {
			return
		}
		for _, name := range clusters {
			other := p.Fleet.Cluster(name)
			if other == nil || other == p.Cluster || other.Wave != p.Cluster.Wave || !HoldsWaves(other) {
				continue
			}
			progress := peer(name)
			if there := state.FindApp(progress.Apps, app); there != nil && there.Rollback != nil && there.Rollback.In == "" && !yield(name, progress) {
				return
			}
		}
	}
}

// failureInWave finds a cluster of the same wave that has rolled back what the same commit brought.
func (r *appRound) failureInWave(a *app) (state.Rollback, bool) {
	for name, progress := range r.rolledBackInWave(r.appsJudged, a.Name, r.seen.RolledBack, r.seen.Peer) {
		there := state.FindApp(progress.Apps, a.Name)
		// A cluster that comes late takes the same change with a later commit.
		late := there.StillInGit && progress.Judged == a.Version.Revision && !a.Proven
		if failed := there.Rollback.Failed; (failed.Revision == a.Version.Revision || late) && failed.Ref == a.Version.Ref {
			return state.Rollback{Why: there.Rollback.Why, In: name}, true
		}
	}
	return state.Rollback{}, false
}

func (r *appRound) rollBack(a *app, rollback state.Rollback) {
	rollback.Failed, rollback.Settings = a.Version, a.Settings
	rollback.Why = phrase.Shorten(rollback.Why, state.LongestDetail)
	previous, revision := r.previousOf(a.Name), a.Chart.Revision
	r.contents[a.Name], r.begun = slices.DeleteFunc(restored(a.Name, r.Inventory, ordinary(a.Healthy.Release, previous)), isHookInForce), true
	r.releases().forget(a)
	if a.Healthy.Release.Render != "" {
		// As in Helm, a rollback is a revision of its own.
		a.Chart = a.Healthy.Release
		a.Chart.Revision = max(a.Chart.Revision, revision) + 1
		r.releases().setRender(a, previous)
	}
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
		written := entry.AppliedHash != 0
		// An earlier text of it may have been written, though this one has not.
		added := func() bool {
			return !slices.ContainsFunc(previous, func(o object.Object) bool { return o.Identity() == entry.Identity() })
		}
		stays := entry.App == app && (entry.Ref().HoldsData() && (written || added()) || written && entry.RunsOnce())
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
func (g *gates) staysRolledBack(a *app, settings fleet.AppSettings) (_ hold, stays bool) {
	if a.Rollback == nil || !a.StillInGit || !failsAlike(a.Rollback.Settings, settings) {
		return hold{}, false
	}
	in, f := a.Rollback.In, g.proposal.Fleet
	if in == "" {
		return hold{}, true
	}
	if declared, selected := f.AppIn(a.Name, in); !selected || declared.Ref != a.Rollback.Failed.Ref || f.Cluster(in).Wave != g.proposal.Cluster.Wave || !HoldsWaves(f.Cluster(in)) || g.state.SkipWaves {
		return hold{}, false
	}
	if f.Cluster(in).Suspend {
		return hold{}, true
	}
	other := g.peer(in)
	if other.Judged != g.proposal.Revision {
		return hold{cluster: in, final: other.Final}, true
	}
	there := state.FindApp(other.Apps, a.Name)
	return hold{}, there != nil && there.Rollback != nil
}

// lastTried is the content that was rolled back, or else the one in force.
func lastTried(a state.App) string {
	if a.Rollback != nil {
		return a.Rollback.Failed.Content
	}
	return a.Version.Content
}

// failsAlike is false when new settings may give failed content another outcome.
func failsAlike(was, is fleet.AppSettings) bool {
	return equality.Semantic.DeepEqual(was.Health, is.Health) && was.ServiceAccount == is.ServiceAccount && was.Rollout.OnFailure == is.Rollout.OnFailure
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
