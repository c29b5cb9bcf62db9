package object

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// FieldChange is one field's value now and after applying, as JSON. An absent value is nil.
type FieldChange struct {
	Path string          `json:"path"`
	From json.RawMessage `json:"from,omitempty"`
	To   json.RawMessage `json:"to,omitempty"`
}

// Compare lists the fields that differ between two decoded JSON values. It masks nothing.
func Compare(from, to any) []FieldChange { return compareValues("", from, to) }

// CompareObjects lists the fields that differ, with a Secret's values masked. It may change both objects.
func CompareObjects(live, wanted *unstructured.Unstructured) []FieldChange {
	for _, object := range []*unstructured.Unstructured{live, wanted} {
		for _, bookkeeping := range []string{"managedFields", "resourceVersion", "generation"} {
			unstructured.RemoveNestedField(object.Object, "metadata", bookkeeping)
		}
		// This holds a whole earlier manifest, which for a Secret is secret.
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	}
	if live.GetKind() == "Secret" && live.GetAPIVersion() == "v1" {
		mask(live, wanted, "data")
		// Other tools keep earlier manifests in annotations too.
		mask(live, wanted, "metadata", "annotations")
	}
	return compareValues("", live.Object, wanted.Object)
}

func mask(live, wanted *unstructured.Unstructured, path ...string) {
	values := func(object *unstructured.Unstructured) map[string]any {
		field, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
		found, _ := field.(map[string]any)
		return found
	}
	before, after := values(live), values(wanted)
	for key := range after {
		if value, existed := before[key]; existed && value != after[key] {
			after[key] = "*** (changed)"
		} else {
			after[key] = "***"
		}
	}
	for key := range before {
		before[key] = "***"
	}
}

// PlainKey matches a key that a path spells with a dot.
var PlainKey = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

func compareValues(path string, from, to any) []FieldChange {
	if reflect.DeepEqual(from, to) {
		return nil
	}
	var changes []FieldChange
	if fromParts, toParts, ok := parts(from, to); ok {
		keys := slices.Concat(slices.Collect(maps.Keys(fromParts)), slices.Collect(maps.Keys(toParts)))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			below := path + key
			if path == "" && key[0] == '.' {
				below = key[1:]
			}
			changes = append(changes, compareValues(below, fromParts[key], toParts[key])...)
		}
		if _, isList := from.([]any); len(changes) > 0 || !isList {
			return changes
		}
	}
	return []FieldChange{{path, encode(from), encode(to)}}
}

// parts splits two maps, or two lists, into children by the step that leads to each.
func parts(from, to any) (fromParts, toParts map[string]any, ok bool) {
	fromList, fromIsList := from.([]any)
	toList, toIsList := to.([]any)
	switch {
	case fromIsList && toIsList:
		fromParts, toParts = ItemsByName(fromList), ItemsByName(toList)
		if fromParts != nil && toParts != nil {
			return fromParts, toParts, true
		}
		return itemsByIndex(fromList), itemsByIndex(toList), len(fromList) == len(toList)
	case (isMap(from) || from == nil) && (isMap(to) || to == nil) && !isNamed(from, to):
		return fieldsByKey(from), fieldsByKey(to), true
	}
	return nil, nil, false
}

// isNamed is true of a named item that one side lacks: it reads best whole.
func isNamed(from, to any) bool {
	return from == nil && fieldsByKey(to)[".name"] != nil || to == nil && fieldsByKey(from)[".name"] != nil
}

func fieldsByKey(value any) map[string]any {
	fields, _ := value.(map[string]any)
	byKey := make(map[string]any, len(fields))
	for key, child := range fields {
		if PlainKey.MatchString(key) {
			byKey["."+key] = child
		} else {
			byKey[fmt.Sprintf("[%q]", key)] = child
		}
	}
	return byKey
}

// ItemsByName returns nil unless each item has a name of its own.
func ItemsByName(items []any) map[string]any {
	byName := make(map[string]any, len(items))
	for _, item := range items {
		fields, _ := item.(map[string]any)
		if name, named := fields["name"].(string); named {
			byName[fmt.Sprintf("[name=%s]", name)] = item
		}
	}
	if len(byName) < len(items) {
		return nil
	}
	return byName
}

func itemsByIndex(items []any) map[string]any {
	byIndex := make(map[string]any, len(items))
	for i, item := range items {
		byIndex[fmt.Sprintf("[%d]", i)] = item
	}
	return byIndex
}

func encode(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	encoded, _ := json.Marshal(value)
	return encoded
}

func isMap(value any) bool {
	_, is := value.(map[string]any)
	return is
}
