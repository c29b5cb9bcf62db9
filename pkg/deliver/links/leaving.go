package links

import (
	"cmp"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Retain returns next with what its departures need from previous, cordoned.
// A link that f still has does not depart, even from a cluster that its agent has left.
func Retain(f *fleet.Fleet, previous, next []object.Object) []object.Object {
	at := make(map[object.Identity]int, len(next))
	present, inFleet := map[Departure]bool{}, map[string]bool{}
	for _, link := range f.Links {
		inFleet[contract.LinkID(link.Home, link.Host)] = true
	}
	for i, o := range next {
		at[o.Identity()] = i
		if m := marksOf(o); m.link != "" && m.leaving == "" {
			present[Departure{Link: m.link}] = true
			present[Departure{Link: m.link, Namespace: m.namespace}] = true
			present[Departure{Link: m.link, Mapped: placeOf(o)}] = true
		}
	}
	wasMapped := map[Departure]bool{}
	for _, o := range previous {
		if mayBeMapped(o) {
			wasMapped[Departure{Link: marksOf(o).link, Mapped: o.Name}] = true
		}
	}
	kept := slices.Clone(next)
	for _, o := range previous {
		m := marksOf(o)
		i, stays := at[o.Identity()]
		switch {
		case stays && m.config:
			kept[i] = withLeavingOffloads(kept[i], o)
		case stays:
		case m.shared:
			kept = append(kept, markLeaving(o, anyLink))
		case m.link == "", inFleet[m.link] && !present[Departure{Link: m.link}]:
		case !present[Departure{Link: m.link}]:
			kept = append(kept, markLeaving(o, wholeLink))
		case !present[Departure{Link: m.link, Namespace: m.namespace}]:
			kept = append(kept, markLeaving(withPodRights(o), oneNamespace))
		case wasMapped[Departure{Link: m.link, Mapped: placeOf(o)}] && !present[Departure{Link: m.link, Mapped: placeOf(o)}]:
			kept = append(kept, markLeaving(o, oneMapping))
		case o.Kind == "Node":
			kept = append(kept, markLeaving(o, oneNode))
		}
	}
	return Release(kept, nil)
}

// Release returns the objects without what was retained for departures that are over.
func Release(objects []object.Object, over []Departure) []object.Object {
	kept := make([]object.Object, 0, len(objects))
	for _, o := range objects {
		if len(over) > 0 {
			if d, leaving := departureOf(o, marksOf(o)); leaving && slices.Contains(over, d) {
				continue
			}
			o = editConfig(o, func(config *contract.Link) bool {
				before := len(config.Offloads)
				config.Offloads = slices.DeleteFunc(config.Offloads, func(offload contract.Offload) bool {
					return slices.Contains(over, Departure{Link: config.ID, Namespace: offload.Namespace})
				})
				return len(config.Offloads) != before
			})
		}
		kept = append(kept, o)
	}
	recordLeaving(kept)
	if len(Departures(kept)) > 0 {
		return kept
	}
	return slices.DeleteFunc(kept, func(o object.Object) bool { return marksOf(o).leaving == anyLink })
}

func markLeaving(o object.Object, waitsFor scope) object.Object {
	o = editConfig(o, func(config *contract.Link) bool { config.Leaving = true; return true })
	o = setField(o, string(waitsFor), "metadata", "annotations", leavingAnnotation)
	if o.Kind == "Node" {
		o = setField(o, true, "spec", "unschedulable")
	}
	return o
}

func withLeavingOffloads(next, previous object.Object) object.Object {
	old, _ := configOf(previous)
	return editConfig(next, func(config *contract.Link) (changed bool) {
		for _, offload := range old.Offloads {
			if config.Offload(offload.Namespace) == nil {
				offload.Leaving, changed = true, true
				config.Offloads = append(config.Offloads, offload)
			}
		}
		slices.SortFunc(config.Offloads, func(a, b contract.Offload) int { return cmp.Compare(a.Namespace, b.Namespace) })
		return changed
	})
}

// editConfig returns any object but a link's config as it is.
func editConfig(o object.Object, edit func(*contract.Link) (changed bool)) object.Object {
	config, ok := configOf(o)
	if !ok || !edit(&config) {
		return o
	}
	return setField(o, contract.ConfigText(&config), "data", contract.LinkKey)
}

// setField changes an object that Exclave generated, whose shape it can count on.
func setField[T string | bool](o object.Object, value T, path ...string) object.Object {
	var obj unstructured.Unstructured
	if obj.UnmarshalJSON(o.JSON) == nil && unstructured.SetNestedField(obj.Object, value, path...) == nil {
		o.JSON, _ = json.Marshal(obj.Object)
	}
	return o
}
