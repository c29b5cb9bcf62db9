package reconcile

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/object"
)

// finalizerPatience is how long a cluster is Progressing while a deleted object holds others up.
// After that, status only names the object: one that is stuck must not hold up later waves.
const finalizerPatience = 30 * time.Second

// pruneOutcome is what the last pass left of the leftovers.
type pruneOutcome struct {
	// held stays until somebody decides otherwise, and deleting goes by itself.
	held, deleting, failed []object.Finding
	// massHold is why nothing was deleted, if too much would have been.
	massHold string
	// awaited is the object whose finalizers most recently began to hold others up, and awaitedSince when.
	awaited      object.Finding
	awaitedSince time.Time
}

func (o *pruneOutcome) add(d *apply.PruneResult) {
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
}

// awaitedUntil is when the cluster stops being Progressing for the sake of a finalizer.
func (t *term) awaitedUntil() time.Time {
	if t.once != nil && !t.once.wait {
		return t.pruning.awaitedSince.Add(choreInterval)
	}
	return t.pruning.awaitedSince.Add(finalizerPatience)
}

// prune deletes the leftovers that may go, and drops from the inventory all that has gone.
func (t *term) prune(ctx context.Context) ([]apply.Change, error) {
	t.pruning = pruneOutcome{}
	if len(t.inventory.Leftovers) == 0 {
		return nil, nil
	}
	var changes []apply.Change
	staying := sync.OnceValue(func() map[string]bool { return links.IDs(t.inventory.Objects()) })
	settled, held := map[object.Ref]bool{}, map[object.Ref]bool{}
	for _, d := range t.applier.Prune(ctx, t.inventory, t.head.Settings.Prune, t.lockout.cause() != "") {
		if d.Deleted {
			changes = append(changes, apply.Change{Ref: d.Ref, Action: apply.Deleted})
		}
		if d.Generated && (d.State == apply.Gone || d.State == apply.Released) {
			if err := links.Sweep(ctx, t.client, d.Ref, staying()); err != nil {
				d.State, d.Why, d.NextLook = apply.Undeletable, err.Error(), time.Now().Add(choreInterval)
			}
		}
		if d.State == apply.Gone {
			t.inventory.Pruned = append(t.inventory.Pruned, d.Pruned)
		}
		settled[d.Ref] = d.State == apply.Gone || d.State == apply.Released
		held[d.Ref] = d.State == apply.Kept && !d.Mass || d.State == apply.Finalizing
		t.pruning.add(d)
		t.wakeAt(d.NextLook)
	}
	if time.Now().Before(t.awaitedUntil()) {
		t.wakeAt(t.awaitedUntil())
	}
	changed := false
	for i := range t.inventory.Leftovers {
		l := &t.inventory.Leftovers[i]
		changed = changed || settled[l.Ref] || l.Held != held[l.Ref]
		l.Held = held[l.Ref]
	}
	if !changed {
		return changes, nil
	}
	t.inventory.Leftovers = slices.DeleteFunc(t.inventory.Leftovers, func(l object.Leftover) bool { return settled[l.Ref] })
	return changes, t.saveObjects(ctx)
}
