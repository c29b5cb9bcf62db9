package object

import (
	"slices"
	"time"
)

// PrunedMemory outlasts the time for which a network can hold a request.
const PrunedMemory = time.Hour

// Pruned is an object that was pruned lately. A write that was on its way can bring
// it back, and a lagging watch may have hidden it, so it is deleted again if it shows.
type Pruned struct {
	Ref
	App string
	At  time.Time
	// Written is when Exclave last changed it, in seconds by the server's clock; zero if it was not seen.
	Written int64
}

// stillPruned leaves out what is back in Git, whose fate is decided afresh.
func stillPruned(pruned []Pruned, wanted map[Identity]*Object) []Pruned {
	return slices.DeleteFunc(slices.Clone(pruned), func(p Pruned) bool {
		_, back := wanted[p.Identity()]
		return back
	})
}

// ForgetPruned leaves out what was pruned so long ago that no write can bring it back.
func (inv Inventory) ForgetPruned(now time.Time) Inventory {
	inv.Pruned = slices.DeleteFunc(slices.Clone(inv.Pruned), func(p Pruned) bool { return now.Sub(p.At) > PrunedMemory })
	return inv
}
