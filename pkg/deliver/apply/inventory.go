// Package apply makes one cluster hold a list of objects. It compares what the
// server returned from each write with what its watches show, so an unchanged
// object costs no request and a changed one costs one write. It deletes only
// what an inventory lists and Exclave still manages.
package apply

import (
	"bytes"
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/render"
)

// Ref names an object as Git does.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// RefOf names an object.
func RefOf(o render.Object) Ref { return Ref{o.APIVersion, o.Kind, o.Namespace, o.Name} }

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

func (r Ref) gvk() schema.GroupVersionKind { return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind) }

// Is reports whether r is of this group and kind.
func (r Ref) Is(group, kind string) bool { return r.Kind == kind && r.gvk().Group == group }

// Identity stays the same when an object moves to another API version, or
// comes to state the namespace that it had by default.
type Identity struct{ Group, Kind, Namespace, Name string }

// Identity returns r's identity.
func (r Ref) Identity() Identity {
	return Identity{r.gvk().Group, r.Kind, cmp.Or(r.Namespace, metav1.NamespaceDefault), r.Name}
}

func (a Identity) compare(b Identity) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Receipt is the fingerprint of an object as the server returned it. Zero
// means that this text of the object has not been written yet.
type Receipt uint64

// Entry is an object that a cluster should hold.
type Entry struct {
	render.Object
	Receipt Receipt
	// Ran is an earlier text that has run. It counts until this one is written.
	Ran Run
	// Keep is true when a revision that is not yet in force has let go of it, or marked it to be kept.
	Keep bool
}

// Leftover is an object that has left Git and may still be in the cluster.
type Leftover struct {
	Ref
	Generated bool `json:"generated,omitempty"`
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
// keep their receipts, and those that are missing become leftovers.
func (inv Inventory) Advance(revision string, objects []render.Object) Inventory {
	before := make(map[Identity]*Entry, len(inv.Entries))
	manifests := 0
	for i, entry := range inv.Entries {
		before[RefOf(entry.Object).Identity()] = &inv.Entries[i]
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
	for _, object := range objects {
		id := RefOf(object).Identity()
		entry := Entry{Object: object}
		switch old := before[id]; {
		case old == nil:
			entry = entry.after(ran[id])
		case bytes.Equal(old.JSON, object.JSON) && old.Receipt != 0:
			entry.Receipt = old.Receipt
		default:
			entry = entry.after(old.LastRun())
		}
		if old := before[id]; old != nil && old.Keep {
			entry.Keep = bytes.Equal(old.JSON, object.JSON)
		}
		wanted[id] = entry
		identities = append(identities, id)
	}
	slices.SortFunc(identities, Identity.compare)

	next := Inventory{Entries: make([]Entry, 0, len(wanted))}
	for _, id := range slices.Compact(identities) {
		next.Entries = append(next.Entries, wanted[id])
	}
	var left []Leftover
	together := 0
	for _, entry := range inv.Entries {
		if _, stays := wanted[RefOf(entry.Object).Identity()]; !stays {
			keep := entry.Keep || marksOf(entry.Object).Undeletable()
			left = append(left, Leftover{Ref: RefOf(entry.Object), Generated: entry.Generated, LeftAt: revision, Among: manifests, Keep: keep, Ran: entry.LastRun()})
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
func (inv Inventory) Objects() []render.Object {
	objects := make([]render.Object, len(inv.Entries))
	for i, entry := range inv.Entries {
		objects[i] = entry.Object
	}
	return objects
}

// SameObjects reports whether two inventories want the same, receipts aside.
func (inv Inventory) SameObjects(other Inventory) bool {
	return slices.EqualFunc(inv.Entries, other.Entries, func(a, b Entry) bool {
		return a.Generated == b.Generated && bytes.Equal(a.JSON, b.JSON)
	})
}
