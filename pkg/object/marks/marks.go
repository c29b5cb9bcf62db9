// Package marks reads the labels and annotations that say how an object is to be
// delivered: Exclave's own, and those of Flux, Argo CD and Helm that mean the same.
package marks

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Set is what an object's marks ask for.
type Set struct {
	// Keep means that the object is never deleted.
	Keep bool
	// Ignore means that it is neither written nor deleted.
	Ignore bool
	// CreateOnly means that it is created, and never changed.
	CreateOnly bool
	// Recreate means that it is made again when an immutable field changes.
	Recreate bool
}

// Union returns what either set asks for.
func (s Set) Union(other Set) Set {
	return Set{s.Keep || other.Keep, s.Ignore || other.Ignore, s.CreateOnly || other.CreateOnly, s.Recreate || other.Recreate}
}

// Undeletable reports whether the marks forbid deleting the object.
func (s Set) Undeletable() bool { return s.Keep || s.Ignore }

const (
	flux        = "kustomize.toolkit.fluxcd.io/"
	syncOptions = argo + "sync-options"
)

type mark struct {
	key, value string
	means      Set
}

var known = []mark{
	{"exclave.dev/prune", "disabled", Set{Keep: true}},
	{flux + "prune", "disabled", Set{Keep: true}},
	{syncOptions, "Prune=false", Set{Keep: true}},
	{syncOptions, "Delete=false", Set{Keep: true}},
	// Argo CD waits for a person to confirm these, and Exclave has nobody to ask.
	{syncOptions, "Prune=confirm", Set{Keep: true}},
	{syncOptions, "Delete=confirm", Set{Keep: true}},
	{"helm.sh/resource-policy", "keep", Set{Keep: true}},
	{"exclave.dev/reconcile", "disabled", Set{Ignore: true}},
	{flux + "reconcile", "disabled", Set{Ignore: true}},
	{flux + "ssa", "Ignore", Set{Ignore: true}},
	{"exclave.dev/apply", "IfNotPresent", Set{CreateOnly: true}},
	{flux + "ssa", "IfNotPresent", Set{CreateOnly: true}},
	{"exclave.dev/recreate", "enabled", Set{Recreate: true}},
	{flux + "force", "enabled", Set{Recreate: true}},
	{syncOptions, "Force=true", Set{Recreate: true}},
}

// IsKey reports whether a label or an annotation of this key can be a mark.
func IsKey(key string) bool {
	return slices.ContainsFunc(known, func(m mark) bool { return m.key == key })
}

// Read returns what one label or annotation asks for. As in Flux, the value's case does not matter.
func Read(key, value string) Set {
	var set Set
	for _, m := range known {
		if m.key == key && lists(value, m.value) {
			set = set.Union(m.means)
		}
	}
	return set
}

// lists reports whether an option is among those that commas part.
func lists(options, option string) bool {
	for listed := range strings.SplitSeq(options, ",") {
		if strings.EqualFold(strings.TrimSpace(listed), option) {
			return true
		}
	}
	return false
}

// Of returns the marks among an object's labels and annotations.
func Of(labels, annotations map[string]string) Set {
	var set Set
	for _, pairs := range []map[string]string{labels, annotations} {
		for key, value := range pairs {
			set = set.Union(Read(key, value))
		}
	}
	return set
}

// OfJSON is Of for an object that has not been decoded.
func OfJSON(object []byte) Set {
	var set Set
	metadata := gjson.GetBytes(object, "metadata")
	for _, pairs := range []string{"labels", "annotations"} {
		for key, value := range metadata.Get(pairs).ForEach {
			set = set.Union(Read(key.Str, value.Str))
		}
	}
	return set
}
