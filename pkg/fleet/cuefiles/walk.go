package cuefiles

import (
	"cmp"
	"fmt"
	"strings"

	"cuelang.org/go/cue"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/text"
)

// member is a field of a struct, or an item of a list.
type member struct {
	name  string
	value cue.Value
	// unset marks a field that is required and has no value.
	unset bool
}

// members lists a struct's fields, even if some of them are errors.
func members(v cue.Value) ([]member, error) {
	fields, err := v.Fields(cue.Optional(true))
	if err != nil {
		return nil, err
	}
	var all []member
	for fields.Next() {
		if fields.Selector().LabelType() != cue.StringLabel {
			return nil, v.Err() // a list with an error in it
		}
		if constraint := fields.Selector().ConstraintType(); constraint != cue.OptionalConstraint {
			all = append(all, member{fields.Selector().Unquoted(), fields.Value(), constraint == cue.RequiredConstraint})
		}
	}
	return all, nil
}

// walker turns one document's value into nodes.
type walker struct {
	*evaluation
	problems []document.Problem
	// writtenNear is the innermost YAML around the value in hand: where to add what a rule demands.
	writtenNear text.Position
}

// node returns a value's node, or nil for an error. written is the same value in
// the YAML, if it is there. given is false for a default of the schema's.
func (w *walker) node(m member, written *document.Node, near text.Position, path string) (n *document.Node, given bool) {
	own := w.userPosition(m.value.Pos())
	if written != nil {
		outer := w.writtenNear
		own, w.writtenNear = written.Position, written.Position
		defer func() { w.writtenNear = outer }()
	}
	// What CUE copies from a YAML document has no position either, but is no default.
	v, isDefault := m.value.Default()
	placed := own != text.Position{}
	n, given = &document.Node{Position: cmp.Or(own, near)}, placed || !isDefault
	if m.unset {
		w.problems = append(w.problems, w.unset(m.value, cmp.Or(w.writtenNear, near), path))
		return nil, true
	}
	switch kind := v.Kind(); kind {
	case cue.NullKind:
	case cue.StringKind:
		n.Kind = document.String
		n.Text, _ = v.String()
	case cue.BoolKind, cue.IntKind, cue.FloatKind:
		n.Kind = map[cue.Kind]document.Kind{cue.BoolKind: document.Bool, cue.IntKind: document.Int, cue.FloatKind: document.Float}[kind]
		content, _ := v.MarshalJSON()
		n.Text = string(content)
	case cue.ListKind:
		w.items(n, v, written, path)
	default:
		before := len(w.problems)
		if fields, err := members(v); err == nil && (fields != nil || kind == cue.StructKind) {
			w.fields(n, fields, written, path)
			// The struct itself may be at fault, as when a condition in it has no answer.
			if kind == cue.StructKind && v.Err() == nil || len(w.problems) > before {
				return n, true
			}
		}
		if !placed {
			return nil, false // a default that depends on a value which is reported itself
		}
		w.problems = append(w.problems, w.explain(v, written, n.Position, cmp.Or(w.writtenNear, near), path))
		return nil, true
	}
	return n, given
}

func (w *walker) items(n *document.Node, v cue.Value, written *document.Node, path string) {
	n.Kind = document.List
	for items, _ := v.List(); items.Next(); {
		var writtenItem *document.Node
		if written != nil && len(n.Items) < len(written.Items) {
			writtenItem = written.Items[len(n.Items)]
		}
		item, _ := w.node(member{value: items.Value()}, writtenItem, n.Position, fmt.Sprintf("%s[%d]", path, len(n.Items)))
		n.Items = append(n.Items, item)
	}
}

func (w *walker) fields(n *document.Node, fields []member, written *document.Node, path string) {
	n.Kind = document.Map
	for _, field := range fields {
		value, given := w.node(field, written.Get(field.name), n.Position, strings.TrimPrefix(path+"."+field.name, "."))
		if !given {
			continue
		}
		at := n.Position
		if key := written.Field(field.name); key != nil {
			at = key.Position
		} else if value != nil {
			at = value.Position
		}
		n.Fields = append(n.Fields, document.Field{Position: at, Name: field.name, Value: value})
	}
}
