package apply

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// PruneState is what has become of a leftover.
type PruneState int

// The states. After Gone and Released, a leftover can leave the inventory.
const (
	undecided PruneState = iota
	// Gone is not in the cluster any more, or is no longer Exclave's.
	Gone
	// Released stays in the cluster.
	Released
	// Kept stays until somebody decides otherwise.
	Kept
	// InUse is held back by the Rules, until what uses it has gone.
	InUse
	// Deferred waits until what its App has in Git has been written, or until the App is no longer paused.
	Deferred
	// Waiting goes by itself, after something else has.
	Waiting
	// Finalizing has been deleted, and has finalizers.
	Finalizing
	// Undeletable could not be deleted, and is tried again.
	Undeletable
)

// PruneResult is how one leftover stands after a pass.
type PruneResult struct {
	object.Leftover
	State PruneState
	Why   string
	// Mass is true when it is kept because too much would be deleted with it.
	Mass bool
	// Deleted is true when this pass deleted it.
	Deleted bool
	// Pruned is what to remember of one that is gone.
	Pruned object.Pruned
	// AwaitedSince, for one that is finalizing and holds others up, is when it was deleted.
	AwaitedSince time.Time
	// NextLook is when to prune again, though no watch has shown a change.
	NextLook time.Time

	app  *appState
	kind *kind
	live *liveObject
}

func (d *PruneResult) set(state PruneState, why string) { d.State, d.Why = state, why }

// pruningCache spares the requests that an earlier pass has made.
type pruningCache struct {
	// checked holds the verdicts that took requests to reach.
	checked   map[object.Ref]*checkedVerdict
	operators map[types.UID]*operator
	deleted   map[types.UID]bool
	// written remembers Pruned.Written while an object is finalizing.
	written map[object.Ref]int64
}

type checkedVerdict struct {
	state PruneState
	why   string
	// A verdict of Kept stands until the inventory changes.
	recheck recheck
	// unhealthy is how many of its App's objects were so then: a rollout that ends is a reason to look again.
	unhealthy int
}

func newPruningCache() pruningCache {
	return pruningCache{map[object.Ref]*checkedVerdict{}, map[types.UID]*operator{}, map[types.UID]bool{}, map[object.Ref]int64{}}
}

// pruner is one pass over the leftovers.
type pruner struct {
	*Applier
	dryRun    bool
	summaries map[string]Summary
	// lockedOut is true when admission refuses Exclave's own writes.
	lockedOut bool
	results   []*PruneResult
}

// Prune deletes those leftovers of the inventory given to Want that may go now. One
// that fails or waits holds up only what it needs in order to go. lockedOut says that
// admission refuses the writes of Exclave's own state.
func (a *Applier) Prune(ctx context.Context, inv object.Inventory, lockedOut bool) []*PruneResult {
	a.openAll(ctx)
	p := &pruner{Applier: a, summaries: a.Summaries(), lockedOut: lockedOut}
	results := p.run(ctx, inv)
	p.releaseAfterPruning()
	return results
}

// PreviewPrune is Prune with no deletions, as it would go once all of Git was written.
func (a *Applier) PreviewPrune(ctx context.Context, inv object.Inventory) []*PruneResult {
	a.openAll(ctx)
	return (&pruner{Applier: a, dryRun: true}).run(ctx, inv)
}

func (p *pruner) run(ctx context.Context, inv object.Inventory) []*PruneResult {
	p.sort(ctx, inv)
	p.keepData()
	p.delete(ctx, func(d *PruneResult) bool { return !d.Generated && d.IsAdmission() })
	// An operator's objects go first, then their definitions, and the operator only after both.
	p.keepOwners(ctx, needsOperator)
	p.delete(ctx, needsOperator)
	p.awaitOwnObjects()
	p.delete(ctx, func(d *PruneResult) bool { return d.IsCRD() })
	p.keepOperators(ctx)
	rest := func(*PruneResult) bool { return true }
	p.keepOwners(ctx, rest)
	p.delete(ctx, rest)
	return p.results
}

// sort decides all that Git and the watches can tell, and lists the leftovers in the reverse of the order of writing.
func (p *pruner) sort(ctx context.Context, inv object.Inventory) {
	plan := inv.DecidePrune(func(app string) object.PruneMode { return p.app(app).Prune })
	planned := make(map[object.Ref]PruneResult, len(inv.Leftovers))
	for _, ref := range plan.Release {
		planned[ref] = PruneResult{State: Released}
	}
	for _, held := range plan.Held {
		planned[held.Ref] = PruneResult{State: Kept, Why: held.Why, Mass: held.Mass}
	}
	writes := p.writeStates()
	// One App's webhook may be refusing another's writes.
	anyRefused := p.lockedOut || slices.ContainsFunc(slices.Collect(maps.Values(writes)), func(w writeState) bool { return w.byAdmission })
	byKind := map[*kind][]*PruneResult{}
	for _, l := range inv.Leftovers {
		d := planned[l.Ref]
		d.Leftover, d.kind, d.app = l, p.kinds[l.GVK()], p.app(l.App)
		refused := anyRefused || writes[d.app].refused
		if d.Mass && l.IsAdmission() && refused {
			// It may be what refuses the writes, and a revert has to land however much it removes.
			d.State, d.Mass = undecided, false
		}
		if d.State != Released {
			p.look(ctx, &d)
		}
		waits := !p.dryRun && !goesAtOnce(l, refused || !writes[d.app].policyUnwritten) && d.app.defersPruning(p.summaries[l.App])
		if d.State == undecided && (waits || d.app.Paused) {
			d.set(Deferred, "")
		}
		byKind[d.kind] = append(byKind[d.kind], &d)
	}
	for _, k := range slices.Backward(p.order) {
		p.results = append(p.results, byKind[k]...)
	}
}

// goesAtOnce is true of what does not wait until all of its App is written, as a manifest
// does in case that replaces it: a revoked right, and what may be refusing those writes.
func goesAtOnce(l object.Leftover, admissionToo bool) bool {
	return l.Generated || l.IsRBAC() || l.IsAdmission() && admissionToo
}

// writeState is what an App's writes say about the admission objects that it has left behind.
type writeState struct {
	// refused is true when one of its writes is forbidden, and byAdmission when that is certainly by a webhook or a policy.
	refused, byAdmission bool
	// policyUnwritten is true while a webhook or a policy of its own has yet to be written.
	policyUnwritten bool
}

func (p *pruner) writeStates() map[*appState]writeState {
	states := map[*appState]writeState{}
	for _, k := range p.order {
		isPolicy, objects := k.gvk.Group == object.AdmissionGroup, maps.Keys(k.unsettled)
		if k.watch == nil {
			objects = slices.Values(k.objects)
		}
		for t := range objects {
			state := states[t.app]
			if isPolicy {
				state.policyUnwritten = state.policyUnwritten || k.watch == nil || t.unwritten()
			} else {
				// A LimitRange, and a quota that wants requests stated, have words of their own.
				state.byAdmission = state.byAdmission || kube.RefusedByAdmission(t.retry.err)
				state.refused = state.refused || state.byAdmission || apierrors.IsForbidden(t.retry.err)
			}
			states[t.app] = state
		}
	}
	return states
}

// look decides a leftover by what its watch shows, and by the verdict of an earlier pass.
func (p *pruner) look(ctx context.Context, d *PruneResult) {
	var err error
	d.live, err = p.leftover(ctx, d.kind, d.Ref)
	checked := p.pruning.checked[d.Ref]
	switch {
	case err != nil && d.State == Kept:
	case err != nil:
		d.set(Undeletable, err.Error())
		d.NextLook = time.Now().Add(3 * time.Second)
	case d.live == nil && d.Mass && d.Ran != (object.Run{}):
		// The commit may well be reverted, and the run must not then begin again.
		d.Mass = false
		d.set(Deferred, "")
	case d.live == nil && d.State == Kept:
		d.Mass = false
		d.set(Released, "")
	case d.live == nil, d.live.deletedAt != 0 && d.Generated:
		p.markGone(d)
	case d.live.deletedAt != 0:
		d.Mass = false
		d.set(Finalizing, finalizing(d.live))
	case !d.Generated && d.live.marks.Undeletable():
		d.Mass = false
		d.set(Released, "")
	case d.State != undecided || checked == nil:
	case checked.state == Kept:
		d.set(Kept, checked.why)
	case !checked.recheck.due() && checked.unhealthy == p.summaries[d.App].Unhealthy:
		d.set(checked.state, checked.why)
		d.NextLook = checked.recheck.at
	}
	if d.live != nil {
		p.pruning.written[d.Ref] = d.live.writtenAt
	}
}

func finalizing(live *liveObject) string {
	if live.finalizers == "" {
		return "it is being deleted, after all that is in it"
	}
	return "it is being deleted, and waits for the finalizer " + live.finalizers
}

func (p *pruner) markGone(d *PruneResult) {
	d.set(Gone, "")
	d.Pruned = object.Pruned{Ref: d.Ref, App: d.App, At: time.Now().UTC().Truncate(time.Second), Written: p.pruning.written[d.Ref]}
	if !p.dryRun {
		p.pruned[d.Ref] = d.Pruned
	}
}

// remember decides a leftover by a verdict that took requests to reach.
func (p *pruner) remember(d *PruneResult, state PruneState, why string) {
	checked := cmp.Or(p.pruning.checked[d.Ref], &checkedVerdict{})
	checked.state, checked.why, checked.unhealthy = state, why, p.summaries[d.App].Unhealthy
	d.set(state, why)
	if state != Kept {
		checked.recheck.postpone()
		d.NextLook = checked.recheck.at
	}
	p.pruning.checked[d.Ref] = checked
}

func (p *pruner) undecided(chosen func(*PruneResult) bool) []*PruneResult {
	return slices.DeleteFunc(slices.Clone(p.results), func(d *PruneResult) bool { return d.State != undecided || !chosen(d) })
}

// delete goes through the chosen leftovers that are still undecided, a kind at a time.
func (p *pruner) delete(ctx context.Context, chosen func(*PruneResult) bool) {
	for rest := p.undecided(chosen); len(rest) > 0; {
		end := slices.IndexFunc(rest, func(d *PruneResult) bool { return d.kind != rest[0].kind })
		if end < 0 {
			end = len(rest)
		}
		batch := rest[:end]
		rest = rest[end:]
		p.awaitUsers(ctx, batch)
		p.keepPolicies(batch)
		p.deleteBatch(ctx, slices.DeleteFunc(batch, func(d *PruneResult) bool { return d.State != undecided }))
	}
}

// keepPolicies leaves generated admission policies for as long as the generated rights that they limit could not be taken away.
func (p *pruner) keepPolicies(batch []*PruneResult) {
	if !batch[0].IsAdmission() {
		return
	}
	i := slices.IndexFunc(p.results, func(d *PruneResult) bool { return d.Generated && d.IsRBAC() && d.State == Undeletable })
	for _, d := range batch {
		if i >= 0 && d.Generated {
			d.set(Waiting, "it stays until "+p.results[i].String()+" can be deleted")
		}
	}
}

func (p *pruner) deleteBatch(ctx context.Context, batch []*PruneResult) {
	errs := make([]error, len(batch))
	p.options.Share.each(len(batch), func(i int) {
		d := batch[i]
		errs[i] = p.options.Rules.CheckDeletion(ctx, d.app.client, d.Ref)
		if errs[i] == nil {
			errs[i] = p.checkNothingKept(ctx, d)
		}
		if errs[i] == nil && p.dryRun {
			d.Deleted = true
		} else if errs[i] == nil {
			d.Deleted, errs[i] = d.kind.remove(ctx, d.app, d.Ref, d.live, d.HadHidden)
		}
	})
	for i, d := range batch {
		kept, isKept := errors.AsType[keptWithin](errs[i])
		switch {
		case isKept:
			p.remember(d, Kept, kept.Error())
		case errors.Is(errs[i], ErrInUse):
			p.remember(d, InUse, errs[i].Error())
		case errs[i] != nil:
			p.remember(d, Undeletable, d.app.nameAccount(errs[i]).Error())
		case d.Deleted && !p.dryRun && !d.Generated && (d.live.finalizers != "" || d.IsCRD()):
			d.live = cmp.Or(d.kind.watch.get(d.live.name), d.live)
			d.set(Finalizing, finalizing(d.live))
		default:
			p.markGone(d)
		}
		p.pruning.deleted[d.live.uid] = d.Deleted
	}
}
