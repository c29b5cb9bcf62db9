package apply

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/exclave-dev/exclave/pkg/object"
)

// fieldSet is a managedFields entry's fieldsV1, as decoded with its object.
type fieldSet map[string]any

func (s fieldSet) child(key string) fieldSet {
	child, _ := s[key].(map[string]any)
	return child
}

// field is one field that a manager owns and an object has.
type field struct {
	// path is in fieldsV1's notation, and is valid only during a visit.
	path  []string
	value any
}

// at returns what a set holds at a path, or nil.
func (s fieldSet) at(path []string) fieldSet {
	for _, key := range path {
		s = s.child(key)
	}
	return s
}

// overlaps reports whether the two sets own a field together.
func (s fieldSet) overlaps(other fieldSet) bool {
	for key := range s {
		mine, theirs := s.child(key), other.child(key)
		if theirs != nil && (len(mine) == 0 && len(theirs) == 0 || mine.overlaps(theirs)) {
			return true
		}
	}
	return false
}

// except returns the set, which lies at a path, without the leaves that are chosen.
func (s fieldSet) except(path []string, chosen func(path []string) bool) fieldSet {
	rest := fieldSet{}
	for key := range s {
		below, at := s.child(key), append(slices.Clone(path), key)
		if len(below) == 0 && (key == "." || !chosen(at)) {
			rest[key] = map[string]any{}
		} else if left := below.except(at, chosen); len(left) > 1 || len(left) == 1 && left["."] == nil {
			rest[key] = map[string]any(left)
		}
	}
	return rest
}

// readable spells a path as diff does.
func readable(path []string) string {
	var text strings.Builder
	for _, key := range path {
		form, name, _ := strings.Cut(key, ":")
		var keys map[string]json.RawMessage
		switch {
		case form == "f" && object.PlainKey.MatchString(name):
			text.WriteString("." + name)
		case form == "f":
			fmt.Fprintf(&text, "[%q]", name)
		case form == "k" && json.Unmarshal([]byte(name), &keys) == nil:
			var pairs []string
			for _, key := range slices.Sorted(maps.Keys(keys)) {
				pairs = append(pairs, key+"="+strings.Trim(string(keys[key]), `"`))
			}
			text.WriteString("[" + strings.Join(pairs, ",") + "]")
		default:
			text.WriteString("[" + name + "]")
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// valueAt returns what value has at a path, or nil.
func valueAt(value any, path []string) any {
	for _, key := range path {
		value, _ = step(value, key)
	}
	return value
}

// leaves visits, in a fixed order, each leaf of the set that value has.
func (s fieldSet) leaves(value any, path []string, visit func(field)) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		child, found := step(value, key)
		if !found {
			continue
		}
		if below := s.child(key); len(below) > 0 {
			below.leaves(child, append(path, key), visit)
		} else {
			visit(field{append(path, key), child})
		}
	}
}

// step follows one fieldsV1 key: a field's name, or a list item's keys, value or index.
func step(value any, key string) (child any, found bool) {
	if name, ok := strings.CutPrefix(key, "f:"); ok {
		fields, _ := value.(map[string]any)
		child, found = fields[name]
		return child, found
	}
	items, _ := value.([]any)
	if i := itemIndex(items, key); i >= 0 {
		return items[i], true
	}
	return nil, false
}

func itemIndex(items []any, key string) int {
	form, text, _ := strings.Cut(key, ":")
	switch form {
	case "k":
		var keys map[string]json.RawMessage
		if json.Unmarshal([]byte(text), &keys) != nil {
			return -1
		}
		return slices.IndexFunc(items, func(item any) bool {
			fields, _ := item.(map[string]any)
			for name, want := range keys {
				if !encodesAs(fields[name], string(want)) {
					return false
				}
			}
			return true
		})
	case "v":
		return slices.IndexFunc(items, func(item any) bool { return encodesAs(item, text) })
	case "i":
		if i, err := strconv.Atoi(text); err == nil && i >= 0 && i < len(items) {
			return i
		}
	}
	return -1
}

func encodesAs(value any, text string) bool {
	if s, ok := value.(string); ok {
		var want string
		return json.Unmarshal([]byte(text), &want) == nil && s == want
	}
	encoded, err := json.Marshal(value)
	return err == nil && string(encoded) == text
}

// without returns value less what the set owns and keep does not.
func (s fieldSet) without(value any, keep fieldSet) any {
	for key := range s {
		child, found := step(value, key)
		if !found {
			continue
		}
		below, kept := s.child(key), keep.child(key)
		_, ownsItself := below["."]
		isItem := !strings.HasPrefix(key, "f:")
		whole := kept == nil && (len(below) == 0 || ownsItself && isItem)
		switch parent := value.(type) {
		case map[string]any:
			if parent[key[2:]] = below.without(child, kept); whole {
				delete(parent, key[2:])
			}
		case []any:
			i := itemIndex(parent, key)
			if whole {
				value = slices.Delete(parent, i, i+1)
			} else {
				parent[i] = below.without(child, kept)
			}
		}
	}
	return value
}
