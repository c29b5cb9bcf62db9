package object

import (
	"bytes"
	"fmt"
	"slices"
)

// PruneMode says what happens to objects that leave Git.
type PruneMode string

// The prune modes.
const (
	PruneGuarded PruneMode = "Guarded"
	PruneAlways  PruneMode = "Always"
	PruneNever   PruneMode = "Never"
)

// ForAll is the mode of every App.
func (m PruneMode) ForAll(string) PruneMode { return m }

// smallCluster is the most manifests that Guarded lets one pass delete together.
const smallCluster = 10

// ToGoAhead ends the reason why an object is not deleted.
const ToGoAhead = "; to go ahead, delete it by hand or commit `prune: Always`"

// Held is a leftover that is not deleted, and why.
type Held struct {
	Ref
	Why string
	// Mass is true when it is held because too much would be deleted with it.
	Mass bool
}

// Pruning is what becomes of an inventory's leftovers, as far as Git can tell.
// The applier may yet hold one back for what it finds in the cluster.
type Pruning struct {
	Delete []Ref
	Held   []Held
	// Release lists what stays in the cluster and leaves the inventory.
	Release []Ref
}

// DecidePrune sorts the leftovers by the prune mode of each one's App.
func (inv Inventory) DecidePrune(modeOf func(app string) PruneMode) Pruning {
	if len(inv.Leftovers) == 0 {
		return Pruning{}
	}
	inhabited := map[string]bool{}
	for _, entry := range inv.Entries {
		inhabited[entry.Namespace] = true
	}

	var p Pruning
	for _, l := range inv.Leftovers {
		switch mode := modeOf(l.App); {
		case l.Generated && (l.HoldsData() || l.IsIsolation()):
			p.Release = append(p.Release, l.Ref)
		case l.Generated:
			// Whatever the mode: a right or a link that was taken away must not stay.
			p.Delete = append(p.Delete, l.Ref)
		case l.Keep, mode == PruneNever:
			p.Release = append(p.Release, l.Ref)
		case mode != PruneAlways && l.inMass():
			p.Held = append(p.Held, Held{Ref: l.Ref, Mass: true, Why: fmt.Sprintf(
				"pruning removes %d of %d manifests; to go ahead, commit `prune: Always` for this cluster", l.Together, l.Among)})
		case l.Is("", "Namespace") && inhabited[l.Name]:
			p.Held = append(p.Held, Held{Ref: l.Ref, Why: "Git still has objects in it"})
		case mode != PruneAlways && l.HoldsData():
			p.Held = append(p.Held, Held{Ref: l.Ref, Why: "deleting it deletes data" + ToGoAhead})
		default:
			p.Delete = append(p.Delete, l.Ref)
		}
	}
	return p
}

func (l Leftover) inMass() bool { return l.Among > smallCluster && 2*l.Together > l.Among }

// countTogether judges as one the manifests that several revisions have removed and no pass has yet
// deleted, since the next pass would delete them all. The verdict is stamped on each, so that
// deleting a few by hand does not release the rest.
func countTogether(leftovers []Leftover, revision string) {
	var pending []*Leftover
	among := 0
	for i := range leftovers {
		l := &leftovers[i]
		if !l.Generated && !l.Keep && !l.Held && !l.inMass() && (l.LeftAt == revision || !l.HoldsData()) {
			pending, among = append(pending, l), max(among, l.Among)
		}
	}
	if (Leftover{Among: among, Together: len(pending)}).inMass() {
		for _, l := range pending {
			l.LeftAt, l.Among, l.Together = revision, among, len(pending)
		}
	}
}

// Settle lets go of the manifests that left Git under a mode, before another comes into force.
func (inv Inventory) Settle(mode PruneMode) Inventory {
	if mode != PruneNever {
		return inv
	}
	leftovers := make([]Leftover, len(inv.Leftovers))
	for i, l := range inv.Leftovers {
		l.Keep = l.Keep || !l.Generated
		leftovers[i] = l
	}
	inv.Leftovers = leftovers
	return inv
}

// Foresee notes on the entries which of them a revision wants kept, for a cluster that may go from
// its own revision straight to a later one. It reports whether that has changed any.
func (inv Inventory) Foresee(objects []Object, mode PruneMode) (_ Inventory, changed bool) {
	proposed := make(map[Identity]*Object, len(objects))
	for i, o := range objects {
		proposed[o.Identity()] = &objects[i]
	}
	for i, entry := range inv.Entries {
		keep := !entry.Generated && (entry.Keep || mode == PruneNever)
		if next := proposed[entry.Object.Identity()]; next != nil {
			keep = !bytes.Equal(next.JSON, entry.JSON) && (*next).Marks().Undeletable()
		}
		if keep == entry.Keep {
			continue
		}
		if !changed {
			inv.Entries, changed = slices.Clone(inv.Entries), true
		}
		inv.Entries[i].Keep = keep
	}
	return inv, changed
}
