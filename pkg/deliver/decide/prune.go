package decide

import (
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/object"
)

// finalizerTimeout is how long a cluster is Progressing while a deleted object holds others up.
// After that, status only names the object: one that is stuck must not hold up later waves.
const finalizerTimeout = 30 * time.Second

// pruning is what the last pass left of the leftovers.
type pruning struct {
	// held stays until somebody decides otherwise, and deleting goes by itself.
	held, deleting, failed []object.Finding
	// massHold is why nothing was deleted, if too much would have been.
	massHold string
	// awaited is the object whose finalizers most recently began to hold others up, and awaitedSince when.
	awaited      object.Finding
	awaitedSince time.Time
	// nextLook is when to prune again, though no watch has shown a change.
	nextLook time.Time
}

func (o *pruning) add(d *apply.PruneResult) {
	finding := object.Finding{Object: d.String(), Detail: d.Why}
	switch d.State {
	case apply.Kept, apply.InUse:
		o.held = append(o.held, finding)
	case apply.Waiting, apply.Finalizing:
		o.deleting = append(o.deleting, finding)
	case apply.Undeletable:
		o.failed = append(o.failed, object.Finding{Object: d.String(), Detail: "cannot be pruned: " + d.Why})
	default:
	}
	if d.Mass {
		o.massHold = d.Why
	}
	if d.AwaitedSince.After(o.awaitedSince) {
		o.awaited, o.awaitedSince = finding, d.AwaitedSince
	}
	o.nextLook = earliest(o.nextLook, d.NextLook)
}

// awaitedUntil is when the cluster stops being Progressing for the sake of a finalizer.
func (o pruning) awaitedUntil(mode Mode) time.Time {
	if mode == UntilWritten {
		return o.awaitedSince.Add(LinkCheckInterval)
	}
	return o.awaitedSince.Add(finalizerTimeout)
}

// afterPruning returns an inventory without all that has gone, and what is left by App.
func afterPruning(inv object.Inventory, results []*apply.PruneResult) (_ object.Inventory, byApp map[string]pruning, changed bool) {
	byApp = map[string]pruning{}
	settled, held := map[object.Ref]bool{}, map[object.Ref]bool{}
	var pruned []object.Pruned
	for _, d := range results {
		if d.State == apply.Gone {
			pruned = append(pruned, d.Pruned)
		}
		settled[d.Ref] = d.State == apply.Gone || d.State == apply.Released
		held[d.Ref] = d.State == apply.Kept && !d.Mass || d.State == apply.Finalizing
		outcome := byApp[d.App]
		outcome.add(d)
		byApp[d.App] = outcome
	}
	if !slices.ContainsFunc(inv.Leftovers, func(l object.Leftover) bool { return settled[l.Ref] || l.Held != held[l.Ref] }) {
		return inv, byApp, false
	}
	inv.Leftovers = slices.DeleteFunc(slices.Clone(inv.Leftovers), func(l object.Leftover) bool { return settled[l.Ref] })
	for i, l := range inv.Leftovers {
		inv.Leftovers[i].Held = held[l.Ref]
	}
	inv.Pruned = slices.Concat(inv.Pruned, pruned)
	return inv, byApp, true
}
