package object

import (
	"bytes"
	"slices"
)

// AppliedHash is the fingerprint of an object as the server returned it. Zero
// means that this text of the object has not been written yet.
type AppliedHash uint64

// Entry is an object that a cluster should hold.
type Entry struct {
	Object
	AppliedHash AppliedHash
	// Ran is an earlier text that has run. It counts until this one is written.
	Ran Run
	// Keep is true when a revision that is not yet in force has let go of it, or marked it to be kept.
	Keep bool
}

// Leftover is an object that has left Git and may still be in the cluster.
type Leftover struct {
	Ref
	App       string `json:"app,omitempty"`
	Generated bool   `json:"generated,omitempty"`
	// LeftAt is the first revision without it.
	LeftAt string `json:"leftAt,omitempty"`
	// Among is how many manifests the cluster had before that revision, and
	// Together how many of those left with it and have not come back to Git.
	Among    int `json:"among,omitempty"`
	Together int `json:"together,omitempty"`
	// Keep is true when it left with a mark against deleting it, or under prune: Never.
	Keep bool `json:"keep,omitempty"`
	// Held is true when a pass found that it would take data with it.
	Held bool `json:"held,omitempty"`
	Ran  Run  `json:"ran,omitzero"`
}

// Inventory is all that Exclave may have written to a cluster.
type Inventory struct {
	// Entries is sorted by identity.
	Entries   []Entry
	Leftovers []Leftover
	Pruned    []Pruned
}

// Advance returns the inventory for a revision's objects. Unchanged objects
// keep their applied hashes, and those that are missing become leftovers.
func (inv Inventory) Advance(revision string, objects []Object) Inventory {
	before := make(map[Identity]*Entry, len(inv.Entries))
	manifests := 0
	for i, entry := range inv.Entries {
		before[entry.Object.Identity()] = &inv.Entries[i]
		if !entry.Generated {
			manifests++
		}
	}
	ran := map[Identity]Run{}
	for _, l := range inv.Leftovers {
		ran[l.Identity()] = l.Ran
	}
	wanted := make(map[Identity]Entry, len(objects))
	identities := make([]Identity, 0, len(objects))
	for _, o := range objects {
		id := o.Identity()
		entry := Entry{Object: o}
		switch old := before[id]; {
		case old == nil:
			entry = entry.after(ran[id])
		case bytes.Equal(old.JSON, o.JSON) && old.AppliedHash != 0:
			entry.AppliedHash = old.AppliedHash
		default:
			entry = entry.after(old.LastRun())
		}
		if old := before[id]; old != nil && old.Keep {
			entry.Keep = bytes.Equal(old.JSON, o.JSON)
		}
		wanted[id] = entry
		identities = append(identities, id)
	}
	slices.SortFunc(identities, Identity.Compare)

	next := Inventory{Entries: make([]Entry, 0, len(wanted))}
	for _, id := range slices.Compact(identities) {
		next.Entries = append(next.Entries, wanted[id])
	}
	var left []Leftover
	together := 0
	for _, entry := range inv.Entries {
		if _, stays := wanted[entry.Object.Identity()]; !stays {
			keep := entry.Keep || entry.Object.Marks().Undeletable()
			left = append(left, Leftover{Ref: entry.Object.Ref(), Generated: entry.Generated, LeftAt: revision, Among: manifests, Keep: keep, Ran: entry.LastRun()})
			if !entry.Generated && !keep {
				together++
			}
		}
	}
	for i := range left {
		left[i].Together = together
	}
	next.Leftovers = append(withoutReturned(inv.Leftovers, wanted), left...)
	countTogether(next.Leftovers, revision)
	next.Pruned = stillPruned(inv.Pruned, wanted)
	return next
}

func withoutReturned(leftovers []Leftover, wanted map[Identity]Entry) []Leftover {
	var staying []Leftover
	returned := map[string]int{}
	for _, l := range leftovers {
		if _, back := wanted[l.Identity()]; !back {
			staying = append(staying, l)
		} else if !l.Generated && !l.Keep {
			returned[l.LeftAt]++
		}
	}
	for i := range staying {
		staying[i].Together -= returned[staying[i].LeftAt]
	}
	return staying
}

// Objects lists the entries' objects.
func (inv Inventory) Objects() []Object {
	objects := make([]Object, len(inv.Entries))
	for i, entry := range inv.Entries {
		objects[i] = entry.Object
	}
	return objects
}

// SameObjects reports whether two inventories want the same, applied hashes aside.
func (inv Inventory) SameObjects(other Inventory) bool {
	return slices.EqualFunc(inv.Entries, other.Entries, func(a, b Entry) bool {
		return a.Generated == b.Generated && bytes.Equal(a.JSON, b.JSON)
	})
}
