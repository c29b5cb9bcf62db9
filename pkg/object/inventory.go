package object

import (
	"bytes"
	"maps"
	"slices"

	"github.com/exclave-dev/exclave/pkg/object/marks"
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
	// WasHidden is what earlier texts hid, which the cluster may hold until this one is written.
	WasHidden Paths
}

// AllHidden lists the fields in which this text, or the live object, may hold a secret.
func (e Entry) AllHidden() Paths {
	if e.AppliedHash != 0 {
		return e.Hidden
	}
	return e.Hidden.Union(e.WasHidden)
}

// Leftover is an object that has left Git and may still be in the cluster.
type Leftover struct {
	Ref
	App       string `json:"app,omitempty"`
	Generated bool   `json:"generated,omitempty"`
	// LeftAt is the first revision without it.
	LeftAt string `json:"leftAt,omitempty"`
	// Among is how many manifests its App had before that revision, and
	// Together how many of those left with it and have not come back to Git.
	Among    int `json:"among,omitempty"`
	Together int `json:"together,omitempty"`
	// Keep is true when it left with a mark against deleting it, or under prune: Never.
	Keep bool `json:"keep,omitempty"`
	// Held is true when a pass found that it would take data with it.
	Held bool `json:"held,omitempty"`
	Ran  Run  `json:"ran,omitzero"`
	// HadHidden is true when it had hidden fields.
	HadHidden bool `json:"hadHidden,omitempty"`
}

// Inventory is all that Exclave may have written to a cluster.
type Inventory struct {
	// Entries is sorted by identity.
	Entries   []Entry
	Leftovers []Leftover
	Pruned    []Pruned
	// Previous is the last healthy content of each App that may be rolled back. It is not applied.
	Previous []Object
	// Staged is each chart's whole render for the cluster, with the hooks of every event. Only its part among Entries is applied.
	Staged []Object
}

// Advance returns the inventory for a revision's objects. Unchanged objects
// keep their applied hashes, and those that are missing become leftovers.
func (inv Inventory) Advance(revision string, objects []Object) Inventory {
	before := make(map[Identity]*Entry, len(inv.Entries))
	manifests := map[string]int{}
	for i, entry := range inv.Entries {
		before[entry.Identity()] = &inv.Entries[i]
		if !entry.Generated {
			manifests[entry.App]++
		}
	}
	ran := map[Identity]Run{}
	for _, l := range inv.Leftovers {
		ran[l.Identity()] = l.Ran
	}
	wanted := make(map[Identity]*Object, len(objects))
	for i := range objects {
		wanted[objects[i].Identity()] = &objects[i]
	}
	next := Inventory{Entries: make([]Entry, 0, len(wanted)), Previous: inv.Previous, Staged: inv.Staged}
	identities := slices.AppendSeq(make([]Identity, 0, len(wanted)), maps.Keys(wanted))
	slices.SortFunc(identities, Identity.Compare)
	for _, id := range identities {
		o := *wanted[id]
		entry := Entry{Object: o}
		switch old := before[id]; {
		case old == nil:
			entry = entry.after(ran[id])
		case bytes.Equal(old.JSON, o.JSON) && old.AppliedHash != 0 && !old.Lost:
			entry.AppliedHash = old.AppliedHash
		default:
			entry = entry.after(old.LastRun())
		}
		if old := before[id]; old != nil && old.Keep {
			entry.Keep = bytes.Equal(old.JSON, o.JSON)
		}
		if old := before[id]; old != nil && entry.AppliedHash == 0 {
			entry.WasHidden = old.AllHidden()
		}
		next.Entries = append(next.Entries, entry)
	}
	var left []Leftover
	together := map[string]int{}
	for _, entry := range inv.Entries {
		if _, stays := wanted[entry.Identity()]; !stays {
			// Only its delete policy deletes a chart's hook: the release may need what it made, such as a Secret.
			keep := entry.Keep || entry.Object.Marks().Undeletable() || marks.OrderOf(entry.JSON).Helm
			left = append(left, Leftover{Ref: entry.Ref(), App: entry.App, Generated: entry.Generated, LeftAt: revision, Among: manifests[entry.App], Keep: keep, Ran: entry.LastRun(), HadHidden: len(entry.AllHidden()) > 0})
			if !entry.Generated && !keep {
				together[entry.App]++
			}
		}
	}
	for i := range left {
		left[i].Together = together[left[i].App]
	}
	next.Leftovers = append(withoutReturned(inv.Leftovers, wanted), left...)
	countTogether(next.Leftovers, revision)
	next.Pruned = stillPruned(inv.Pruned, wanted)
	return next
}

func withoutReturned(leftovers []Leftover, wanted map[Identity]*Object) []Leftover {
	var staying []Leftover
	type removal struct{ app, revision string }
	returned := map[removal]int{}
	for _, l := range leftovers {
		if _, back := wanted[l.Identity()]; !back {
			staying = append(staying, l)
		} else if !l.Generated && !l.Keep {
			returned[removal{l.App, l.LeftAt}]++
		}
	}
	for i := range staying {
		staying[i].Together -= returned[removal{staying[i].App, staying[i].LeftAt}]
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
		return a.App == b.App && a.Generated == b.Generated && a.Lost == b.Lost && a.Hidden.Equal(b.Hidden) && slices.Equal(a.Grounds, b.Grounds) && bytes.Equal(a.JSON, b.JSON)
	})
}

// ObjectsOf lists the objects of one App.
func (inv Inventory) ObjectsOf(app string) (objects []Object) {
	count := 0
	for i := range inv.Entries {
		if inv.Entries[i].App == app {
			count++
		}
	}
	objects = slices.Grow(objects, count)
	for i := range inv.Entries {
		if inv.Entries[i].App == app {
			objects = append(objects, inv.Entries[i].Object)
		}
	}
	return objects
}

// Rename gives all that one App has to another.
func (inv Inventory) Rename(from, to string) Inventory {
	inv.Entries, inv.Leftovers, inv.Previous = slices.Clone(inv.Entries), slices.Clone(inv.Leftovers), slices.Clone(inv.Previous)
	inv.Staged = slices.Clone(inv.Staged)
	rename := func(app *string) {
		if *app == from {
			*app = to
		}
	}
	for i := range inv.Entries {
		rename(&inv.Entries[i].App)
	}
	for i := range inv.Leftovers {
		rename(&inv.Leftovers[i].App)
	}
	for i := range inv.Previous {
		rename(&inv.Previous[i].App)
	}
	for i := range inv.Staged {
		rename(&inv.Staged[i].App)
	}
	return inv
}
