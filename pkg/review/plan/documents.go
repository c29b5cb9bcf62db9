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
	fields := hideSecrets(object.Compare(settingsOf(*before), settingsOf(*after)))
	if len(fields) == 0 {
		return None, nil
	}
	return Update, fields
}

func hideSecrets(fields []object.FieldChange) []object.FieldChange {
	for i, field := range fields {
		if mayHoldSecrets(field.Path) {
			fields[i] = field.Hide()
		}
	}
	return fields
}

// mayHoldSecrets is true of the fields whose values can end up in a Secret.
func mayHoldSecrets(path string) bool {
	if rest, inOverride := strings.CutPrefix(path, "overrides["); inOverride {
		_, path, _ = strings.Cut(rest, "].")
	}
	field := path[:strings.IndexAny(path+".", ".[")]
	return field == "patches" || field == "variables" || field == "values"
}

// settingsOf is a cluster as its document states it, wherever that is written.
func settingsOf(c fleet.Cluster) map[string]any {
	c.Patches = slices.Clone(c.Patches)
	for i := range c.Patches {
		c.Patches[i].Position = text.Position{}
	}
	settings := fieldsOf(c)
	if len(c.Manifests) > 0 {
		settings["manifests"] = pathsOf(c.Manifests)
	}
	return settings
}

func fieldsOf(document any) map[string]any {
	fields, _ := decode([]byte(identity(document))).(map[string]any)
	maps.DeleteFunc(fields, func(key string, _ any) bool { return strings.Contains(strings.ToLower(key), "position") })
	return fields
}

// compareDocuments says how the documents other than Clusters change.
func compareDocuments(before, after *fleet.Fleet, renamed renames, chosen fleet.AppChoice) []Change {
	changes := []Change{}
	old, now := documentsOf(before), documentsOf(after)
	old["App"], now["App"] = appDocuments(before, renamed, chosen), appDocuments(after, nil, chosen)
	kinds := []string{"App"}
	if chosen.Has(fleet.ManifestsApp) {
		kinds = []string{"Fleet", "Peering", "OffloadPolicy", "Guardrail", "App"}
	}
	for _, kind := range kinds {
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
				change.Fields = compareDocument(kind, was, is)
				if change.Fields == nil {
					continue
				}
			}
			changes = append(changes, change)
		}
	}
	return changes
}

func compareDocument(kind string, before, after map[string]any) []object.FieldChange {
	if kind != "App" {
		return object.Compare(before, after)
	}
	// Lists of two lengths would be shown whole, with the variables and patches in them.
	was, _ := before["overrides"].([]any)
	is, _ := after["overrides"].([]any)
	longest := max(len(was), len(is))
	before["overrides"], after["overrides"] = append(was, make([]any, longest-len(was))...), append(is, make([]any, longest-len(is))...)
	return hideSecrets(object.Compare(before, after))
}

// appDocuments returns the fields of each chosen App, by its current name.
func appDocuments(f *fleet.Fleet, renamed renames, chosen fleet.AppChoice) map[string]map[string]any {
	documents := map[string]map[string]any{}
	for _, app := range f.Apps {
		if !chosen.Has(app.Name) {
			continue
		}
		fields := fieldsOf(app)
		dropPositions(fields)
		fields["path"] = app.Path.Path
		if app.Chart != nil {
			delete(fields, "path")
		}
		for key, files := range map[string][]fleet.Manifest{"components": app.Components, "variablesFiles": app.VariablesFiles} {
			if files != nil {
				fields[key] = pathsOf(files)
			}
		}
		documents[renamed.current(app.Name)] = fields
	}
	return documents
}

// dropPositions removes the places at which an App's or an override's parts are written.
func dropPositions(fields map[string]any) {
	delete(fields, "position")
	delete(fields, "refPosition")
	for _, key := range []string{"chart", "from"} {
		part, _ := fields[key].(map[string]any)
		delete(part, "position")
	}
	if values, given := fields["values"].(map[string]any); given {
		fields["values"] = values["json"]
	}
	files, _ := fields["valuesFiles"].([]any)
	for i, file := range files {
		part, _ := file.(map[string]any)
		files[i] = part["path"]
	}
	for _, key := range []string{"overrides", "patches", "images"} {
		items, _ := fields[key].([]any)
		for _, item := range items {
			part, _ := item.(map[string]any)
			dropPositions(part)
		}
	}
}

func pathsOf(files []fleet.Manifest) []any {
	paths := make([]any, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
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
		policy.YieldsTo = nil // No document states it.
		documents["OffloadPolicy"][policy.Name] = fieldsOf(policy)
	}
	for _, guardrail := range f.Guardrails {
		documents["Guardrail"][guardrail.Name] = fieldsOf(guardrail)
	}
	return documents
}
