package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

// compareSettings says how a Cluster document changes.
func compareSettings(before, after *fleet.Cluster) (Action, []object.FieldChange) {
	switch {
	case before == nil:
		return Add, nil
	case after == nil:
		return Leave, nil
	}
	fields := object.Compare(settingsOf(*before), settingsOf(*after))
	for i, field := range fields {
		if strings.HasPrefix(field.Path, "patches") { // a patch may hold a Secret's values
			fields[i] = hide(field)
		}
	}
	if len(fields) == 0 {
		return None, nil
	}
	return Update, fields
}

// settingsOf is a cluster as its document states it, wherever that is written.
func settingsOf(c fleet.Cluster) map[string]any {
	var paths []any
	for _, manifest := range c.Manifests {
		paths = append(paths, manifest.Path)
	}
	c.Patches = slices.Clone(c.Patches)
	for i := range c.Patches {
		c.Patches[i].Position = text.Position{}
	}
	settings := fieldsOf(c)
	if paths != nil {
		settings["manifests"] = paths
	}
	return settings
}

func fieldsOf(document any) map[string]any {
	fields, _ := decode([]byte(identity(document))).(map[string]any)
	maps.DeleteFunc(fields, func(key string, _ any) bool { return strings.Contains(strings.ToLower(key), "position") })
	return fields
}

// compareDocuments says how the documents other than Clusters change.
func compareDocuments(before, after *fleet.Fleet) []Change {
	changes := []Change{}
	old, now := documentsOf(before), documentsOf(after)
	for _, kind := range []string{"Fleet", "Peering", "OffloadPolicy", "Guardrail"} {
		names := slices.AppendSeq(slices.Collect(maps.Keys(old[kind])), maps.Keys(now[kind]))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			change := Change{Action: Update, Kind: kind, Name: name}
			switch was, is := old[kind][name], now[kind][name]; {
			case was == nil:
				change.Action = Add
			case is == nil:
				change.Action = Prune
			default:
				change.Fields = object.Compare(was, is)
				if change.Fields == nil {
					continue
				}
			}
			changes = append(changes, change)
		}
	}
	return changes
}

// documentsOf returns each document's fields, by kind and name.
func documentsOf(f *fleet.Fleet) map[string]map[string]map[string]any {
	documents := map[string]map[string]map[string]any{"Fleet": {}, "Peering": {}, "OffloadPolicy": {}, "Guardrail": {}}
	if f.Name != "" {
		own := *f
		own.Clusters, own.Peerings, own.Policies, own.Guardrails, own.Links, own.Apps = nil, nil, nil, nil, nil, nil
		documents["Fleet"][f.Name] = fieldsOf(own)
	}
	for _, peering := range f.Peerings {
		documents["Peering"][peering.Name] = fieldsOf(peering)
	}
	for _, policy := range f.Policies {
		documents["OffloadPolicy"][policy.Name] = fieldsOf(policy)
	}
	for _, guardrail := range f.Guardrails {
		documents["Guardrail"][guardrail.Name] = fieldsOf(guardrail)
	}
	return documents
}
