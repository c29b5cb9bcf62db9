package apply

import (
	"context"
	"slices"
	"time"
)

const (
	// prunedMemory outlasts the time for which a network can hold a request.
	prunedMemory = time.Hour
	// admissionTime, in seconds, is what may pass between a write's time and that of the object it creates.
	admissionTime = 30
)

// Pruned is an object that was pruned lately. A write that was on its way can bring
// it back, and a lagging watch may have hidden it, so it is deleted again if it shows.
type Pruned struct {
	Ref
	At time.Time
	// Written is when Exclave last changed it, in seconds by the server's clock; zero if it was not seen.
	Written int64
}

// stillPruned leaves out what is back in Git, whose fate is decided afresh, and what was pruned long ago.
func stillPruned(pruned []Pruned, wanted map[Identity]Entry) []Pruned {
	return slices.DeleteFunc(slices.Clone(pruned), func(p Pruned) bool {
		_, back := wanted[p.Identity()]
		return back || time.Since(p.At) > prunedMemory
	})
}

// cameByLateWrite tells Exclave's own write from a restored backup, which has Exclave's
// managedFields too. A backup's are no newer than the pruned object's, and older than its own creation.
// Those times are in seconds. Within one, what tells is that a backup is created first, and gets them after.
func (p Pruned) cameByLateWrite(live *sighting) bool {
	isNew := live.writtenAt > p.Written || live.writtenAt >= live.createdAt
	return isNew && live.writtenAt >= live.createdAt-admissionTime && !live.wasUnmanaged
}

// pruneAgain deletes what a write of Exclave's has brought back since it was pruned.
func (a *Applier) pruneAgain(ctx context.Context) []Change {
	var changes []Change
	for ref, pruned := range a.pruned {
		if time.Since(pruned.At) > prunedMemory {
			delete(a.pruned, ref)
			continue
		}
		k := a.kinds[ref.gvk()]
		live, _ := a.leftover(ctx, k, ref)
		if live == nil || live.deletedAt != 0 || live.marks.Undeletable() || !pruned.cameByLateWrite(live) || a.checkUnused(ctx, ref) != nil {
			continue
		}
		if deleted, _ := a.remove(ctx, k, ref, live); deleted {
			changes = append(changes, Change{Ref: ref, Action: Deleted})
		}
	}
	return changes
}
