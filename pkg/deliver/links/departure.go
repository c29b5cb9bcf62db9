package links

import (
	"cmp"
	"slices"

	"github.com/exclave-dev/exclave/pkg/object"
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

func departureOf(o object.Object, m marks) (Departure, bool) {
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
func placeOf(o object.Object) string {
	if o.Kind == "Namespace" {
		return o.Name
	}
	return o.Namespace
}

// Departures lists what is leaving among some objects.
func Departures(objects []object.Object) []Departure {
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
