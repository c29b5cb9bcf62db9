package links

import (
	"cmp"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/apply"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
	"github.com/exclave-dev/exclave/pkg/render"
)

// scope is how much has left Git.
type scope string

const (
	wholeLink    scope = "link"
	oneNamespace scope = "namespace"
	oneMapping   scope = "mapping"
	oneNode      scope = "node"
	// anyLink is on what all links share, and lasts while any departure does.
	anyLink scope = "shared"
)

// Departure is a link that has left Git, or one part of it: a home namespace,
// a host namespace to which that is no longer mapped, or a node.
type Departure struct{ Link, Namespace, Mapped, Node string }

func (d Departure) String() string {
	switch {
	case d.Namespace != "" || d.Mapped != "":
		return "namespace " + cmp.Or(d.Namespace, d.Mapped) + " of link " + d.Link
	case d.Node != "":
		return "node " + d.Node
	}
	return "link " + d.Link
}

func departureOf(o render.Object, m marks) (Departure, bool) {
	switch m.leaving {
	case wholeLink:
		return Departure{Link: m.link}, true
	case oneNamespace:
		return Departure{Link: m.link, Namespace: m.namespace}, true
	case oneMapping:
		return Departure{Link: m.link, Mapped: placeOf(o)}, true
	case oneNode:
		return Departure{Link: m.link, Node: o.Name}, true
	case anyLink:
	}
	return Departure{}, false
}

// placeOf is the namespace that an object is, or is in.
func placeOf(o render.Object) string {
	if o.Kind == "Namespace" {
		return o.Name
	}
	return o.Namespace
}

// Retain returns next with what its departures need from previous, cordoned.
// A link that f still has does not depart, even from a cluster that its agent has left.
func Retain(f *fleet.Fleet, previous, next []render.Object) []render.Object {
	at := map[apply.Identity]int{}
	present, inFleet := map[Departure]bool{}, map[string]bool{}
	for _, link := range f.Links {
		inFleet[contract.LinkID(link.Home, link.Host)] = true
	}
	for i, o := range next {
		at[apply.RefOf(o).Identity()] = i
		if m := marksOf(o); m.link != "" && m.leaving == "" {
			present[Departure{Link: m.link}] = true
			present[Departure{Link: m.link, Namespace: m.namespace}] = true
			present[Departure{Link: m.link, Mapped: placeOf(o)}] = true
		}
	}
	wasMapped := map[Departure]bool{}
	for _, o := range previous {
		if o.Kind == "Namespace" {
			wasMapped[Departure{Link: marksOf(o).link, Mapped: o.Name}] = true
		}
	}
	kept := slices.Clone(next)
	for _, o := range previous {
		m := marksOf(o)
		i, stays := at[apply.RefOf(o).Identity()]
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
			kept = append(kept, markLeaving(o, oneNamespace))
		case wasMapped[Departure{Link: m.link, Mapped: placeOf(o)}] && !present[Departure{Link: m.link, Mapped: placeOf(o)}]:
			kept = append(kept, markLeaving(o, oneMapping))
		case o.Kind == "Node":
			kept = append(kept, markLeaving(o, oneNode))
		}
	}
	return Release(kept, nil)
}

// Departures lists what is leaving among some objects.
func Departures(objects []render.Object) []Departure {
	var all []Departure
	for _, o := range objects {
		if d, leaving := departureOf(o, marksOf(o)); leaving {
			all = append(all, d)
		} else if config, ok := configOf(o); ok {
			for _, offload := range config.Offloads {
				if offload.Leaving {
					all = append(all, Departure{Link: config.ID, Namespace: offload.Namespace})
				}
			}
		}
	}
	slices.SortFunc(all, func(a, b Departure) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(all)
}

// Release returns the objects without what was retained for departures that are over.
func Release(objects []render.Object, over []Departure) []render.Object {
	kept := make([]render.Object, 0, len(objects))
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
	if len(Departures(kept)) > 0 {
		return kept
	}
	return slices.DeleteFunc(kept, func(o render.Object) bool { return marksOf(o).leaving == anyLink })
}

func markLeaving(o render.Object, waitsFor scope) render.Object {
	o = editConfig(o, func(config *contract.Link) bool { config.Leaving = true; return true })
	o = setField(o, string(waitsFor), "metadata", "annotations", leavingAnnotation)
	if o.Kind == "Node" {
		o = setField(o, true, "spec", "unschedulable")
	}
	return o
}

func withLeavingOffloads(next, previous render.Object) render.Object {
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
func editConfig(o render.Object, edit func(*contract.Link) (changed bool)) render.Object {
	config, ok := configOf(o)
	if !ok || !edit(&config) {
		return o
	}
	// It has just been decoded, so it encodes. Once a departure is over, the text must be what a render gives.
	text, _ := json.MarshalIndent(config, "", "  ")
	return setField(o, string(text)+"\n", "data", contract.LinkKey)
}

// setField changes an object that Exclave generated, whose shape it can count on.
func setField[T string | bool](o render.Object, value T, path ...string) render.Object {
	var object unstructured.Unstructured
	if object.UnmarshalJSON(o.JSON) == nil && unstructured.SetNestedField(object.Object, value, path...) == nil {
		o.JSON, _ = json.Marshal(object.Object)
	}
	return o
}
