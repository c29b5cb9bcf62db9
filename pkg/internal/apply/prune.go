package apply

import (
	"fmt"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// smallCluster is the most manifests that Guarded lets one revision delete together.
const smallCluster = 10

// Held is a leftover that is not deleted, and why.
type Held struct {
	Ref
	Why string
	// Mass is true when it is held because its revision deletes too much.
	Mass bool
}

// Pruning is what becomes of an inventory's leftovers.
type Pruning struct {
	Delete []Ref
	Held   []Held
	// Release lists what stays in the cluster and leaves the inventory.
	Release []Ref
}

// DecidePrune sorts the leftovers by a cluster's prune mode.
func (inv Inventory) DecidePrune(mode fleet.Prune) Pruning {
	if len(inv.Leftovers) == 0 {
		return Pruning{}
	}
	inhabited := map[string]bool{}
	for _, entry := range inv.Entries {
		inhabited[entry.Namespace] = true
	}

	var p Pruning
	for _, l := range inv.Leftovers {
		switch {
		case l.Generated && l.HoldsData():
			p.Release = append(p.Release, l.Ref)
		case l.Generated:
			// Whatever the mode: a right or a link that was taken away must not stay.
			p.Delete = append(p.Delete, l.Ref)
		case mode == fleet.PruneNever:
			p.Held = append(p.Held, Held{Ref: l.Ref, Why: "prune is Never"})
		case mode != fleet.PruneAlways && l.Among > smallCluster && 2*l.Together > l.Among:
			p.Held = append(p.Held, Held{Ref: l.Ref, Mass: true, Why: fmt.Sprintf(
				"one revision removes %d of %d manifests; to go ahead, commit `prune: Always` for this cluster", l.Together, l.Among)})
		case l.Is("", "Namespace") && inhabited[l.Name]:
			p.Held = append(p.Held, Held{Ref: l.Ref, Why: "Git still has objects in it"})
		case mode != fleet.PruneAlways && l.HoldsData():
			p.Held = append(p.Held, Held{Ref: l.Ref, Why: "deleting it deletes data; to go ahead, delete it by hand or commit `prune: Always`"})
		default:
			p.Delete = append(p.Delete, l.Ref)
		}
	}
	return p
}

// HoldsData reports whether deleting the object deletes data with it.
func (r Ref) HoldsData() bool {
	return r.Is("", "Namespace") || r.Is("", "PersistentVolume") || r.Is("", "PersistentVolumeClaim") || isDefinition(r)
}

func isDefinition(r Ref) bool { return r.Is("apiextensions.k8s.io", "CustomResourceDefinition") }
