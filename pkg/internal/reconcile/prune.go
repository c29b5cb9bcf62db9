package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/internal/apply"
	"github.com/exclave-dev/exclave/pkg/internal/links"
)

// prune deletes what a plan allows, and drops from the inventory all that has gone.
func (t *term) prune(ctx context.Context, plan apply.Pruning) ([]apply.Change, error) {
	settled := map[apply.Ref]bool{}
	t.held = slices.DeleteFunc(plan.Held, func(held apply.Held) bool {
		settled[held.Ref] = !t.applier.Exists(ctx, held.Ref)
		return settled[held.Ref]
	})
	var changes []apply.Change
	if !time.Now().Before(t.prunesAt) && len(plan.Delete)+len(plan.Release) > 0 {
		t.inUse, t.pruneFailures, t.prunesAt = nil, nil, time.Now().Add(choreInterval)
		changes = t.remove(ctx, plan, settled)
	}
	if len(t.inUse)+len(t.pruneFailures) > 0 {
		t.wakeAt(t.prunesAt)
	}
	before := len(t.inventory.Leftovers)
	t.inventory.Leftovers = slices.DeleteFunc(t.inventory.Leftovers, func(l apply.Leftover) bool { return settled[l.Ref] })
	if len(t.inventory.Leftovers) == before {
		return changes, nil
	}
	return changes, t.saveObjects(ctx)
}

// remove carries out a plan, and marks in settled what can leave the inventory.
func (t *term) remove(ctx context.Context, plan apply.Pruning, settled map[apply.Ref]bool) []apply.Change {
	removals := t.applier.Remove(ctx, plan.Delete)
	deletions := len(removals)
	for _, ref := range plan.Release {
		removals = append(removals, apply.Removal{Ref: ref})
	}
	generated := map[apply.Ref]bool{}
	for _, leftover := range t.inventory.Leftovers {
		generated[leftover.Ref] = leftover.Generated
	}
	staying := links.IDs(t.inventory.Objects())
	var changes []apply.Change
	for i, removal := range removals {
		if removal.Deleted {
			changes = append(changes, apply.Change{Ref: removal.Ref, Action: apply.Deleted})
		}
		if removal.Err == nil && generated[removal.Ref] {
			removal.Err = links.Sweep(ctx, t.client, removal.Ref, staying)
		}
		if removal.Err == nil && i < deletions {
			t.inventory.Pruned = append(t.inventory.Pruned, apply.Pruned{Ref: removal.Ref, At: time.Now().UTC().Truncate(time.Second)})
		}
		switch settled[removal.Ref] = removal.Err == nil; {
		case errors.Is(removal.Err, apply.ErrInUse):
			t.inUse = append(t.inUse, apply.Finding{Object: removal.String(), Detail: removal.Err.Error()})
		case removal.Err != nil:
			t.pruneFailures = append(t.pruneFailures, apply.Finding{Object: removal.String(), Detail: "cannot be pruned: " + removal.Err.Error()})
		}
	}
	return changes
}
