package apply

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// These functions match a set of managed fields with the values of a decoded object. A nil set is empty.

// pathOf is the path through fields of these names.
func pathOf(names ...string) fieldpath.Path {
	path := make(fieldpath.Path, len(names))
	for i, name := range names {
		path[i] = fieldpath.FieldNameElement(name)
	}
	return path
}

// childPath leaves path as it is.
func childPath(path fieldpath.Path, element fieldpath.PathElement) fieldpath.Path {
	return append(slices.Clip(path), element)
}

// startsWith reports whether a path begins with fields of these names.
func startsWith(path fieldpath.Path, names ...string) bool {
	return len(path) >= len(names) && path[:len(names)].Equals(pathOf(names...))
}

// subset returns what a set has below a path.
func subset(set *fieldpath.Set, path fieldpath.Path) *fieldpath.Set {
	if set == nil {
		return fieldpath.NewSet()
	}
	for _, element := range path {
		set = set.WithPrefix(element)
	}
	return set
}

// covers reports whether a set has the path, or anything below it.
func covers(set *fieldpath.Set, path fieldpath.Path) bool {
	return set != nil && (set.Has(path) || !subset(set, path).Empty())
}

// firstElements lists how a set's paths begin.
func firstElements(set *fieldpath.Set) []fieldpath.PathElement {
	elements := slices.Collect(set.Members.All())
	for element := range set.Children.All() {
		if !set.Members.Has(element) {
			elements = append(elements, element)
		}
	}
	return elements
}

// field is one field that a manager owns and an object has.
type field struct {
	path fieldpath.Path
	// keys is the path as managedFields spells it.
	keys  []string
	value any
}

// leaves lists each leaf of the set that the object has. Stored fingerprints depend on the order.
func leaves(set *fieldpath.Set, obj map[string]any) []field {
	if set == nil {
		return nil
	}
	var fields []field
	for path := range set.Leaves().All() {
		if found, exists := valueAt(obj, path); exists {
			fields = append(fields, field{path: slices.Clone(path), keys: serialize(path), value: found})
		}
	}
	slices.SortFunc(fields, func(a, b field) int { return slices.Compare(a.keys, b.keys) })
	return fields
}

func serialize(path fieldpath.Path) []string {
	keys := make([]string, len(path))
	for i, element := range path {
		// Whatever was parsed can be serialized again.
		keys[i], _ = fieldpath.SerializePathElement(element)
	}
	return keys
}

func valueAt(parent any, path fieldpath.Path) (child any, found bool) {
	for _, element := range path {
		if element.FieldName != nil {
			parent, found = asMap(parent)[*element.FieldName]
		} else if i := itemIndex(asList(parent), element); i >= 0 {
			parent, found = asList(parent)[i], true
		} else {
			found = false
		}
		if !found {
			return nil, false
		}
	}
	return parent, true
}

// itemIndex finds a list's item by its keys, value or index, or returns -1.
func itemIndex(items []any, element fieldpath.PathElement) int {
	equals := func(have any, want value.Value) bool { return value.Equals(value.NewValueInterface(have), want) }
	switch {
	case element.Key != nil:
		return slices.IndexFunc(items, func(item any) bool {
			return isMap(item) && !slices.ContainsFunc(*element.Key, func(key value.Field) bool { return !equals(asMap(item)[key.Name], key.Value) })
		})
	case element.Value != nil:
		return slices.IndexFunc(items, func(item any) bool { return equals(item, *element.Value) })
	case element.Index != nil && *element.Index >= 0 && *element.Index < len(items):
		return *element.Index
	}
	return -1
}

// removeFields removes from parent what set has and keep does not, and returns it.
func removeFields(parent any, set, keep *fieldpath.Set) any {
	for _, element := range firstElements(set) {
		step := fieldpath.Path{element}
		child, found := valueAt(parent, step)
		if !found {
			continue
		}
		below, isItem := set.WithPrefix(element), element.FieldName == nil
		whole := !covers(keep, step) && (below.Empty() || isItem && set.Has(step))
		switch i := itemIndex(asList(parent), element); {
		case isItem && whole:
			parent = slices.Delete(asList(parent), i, i+1)
		case isItem:
			asList(parent)[i] = removeFields(child, below, subset(keep, step))
		case whole:
			delete(asMap(parent), *element.FieldName)
		default:
			asMap(parent)[*element.FieldName] = removeFields(child, below, subset(keep, step))
		}
	}
	return parent
}
