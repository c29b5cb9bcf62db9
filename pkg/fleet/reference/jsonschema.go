// Package reference derives from the CUE in schemas what others read in its
// place: a JSON Schema for editors, and the manual's field reference.
package reference

import (
	"bytes"
	"cmp"
	"encoding/json"

	"cuelang.org/go/cue/token"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/fleet/shape"
)

// jsonSchema is the part of draft 7 that is needed. Editors know that draft best.
type jsonSchema struct {
	Schema       string                 `json:"$schema,omitempty"`
	Ref          string                 `json:"$ref,omitempty"`
	Title        string                 `json:"title,omitempty"`
	Description  string                 `json:"description,omitempty"`
	Type         string                 `json:"type,omitempty"`
	Enum         []string               `json:"enum,omitempty"`
	Default      json.RawMessage        `json:"default,omitempty"`
	Pattern      string                 `json:"pattern,omitempty"`
	PatternError string                 `json:"patternErrorMessage,omitempty"`
	Minimum      json.Number            `json:"minimum,omitempty"`
	Maximum      json.Number            `json:"maximum,omitempty"`
	Above        json.Number            `json:"exclusiveMinimum,omitempty"`
	Below        json.Number            `json:"exclusiveMaximum,omitempty"`
	Const        json.RawMessage        `json:"const,omitempty"`
	MinItems     int                    `json:"minItems,omitempty"`
	Items        *jsonSchema            `json:"items,omitempty"`
	Required     []string               `json:"required,omitempty"`
	Properties   map[string]*jsonSchema `json:"properties,omitempty"`
	Names        *jsonSchema            `json:"propertyNames,omitempty"`
	// Additional is false, or a *jsonSchema.
	Additional  any                    `json:"additionalProperties,omitempty"`
	Not         *jsonSchema            `json:"not,omitempty"`
	If          *jsonSchema            `json:"if,omitempty"`
	Then        *jsonSchema            `json:"then,omitempty"`
	AllOf       []*jsonSchema          `json:"allOf,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
	Definitions map[string]*jsonSchema `json:"definitions,omitempty"`
}

// JSONSchema describes any one document of a fleet.
func JSONSchema(schema *shape.Schema) ([]byte, error) {
	root := &jsonSchema{
		Schema: "http://json-schema.org/draft-07/schema#", Title: "Exclave", Description: "A document of an Exclave fleet. Generated from its CUE schema.",
		Type: "object", Required: []string{"apiVersion", "kind"}, Definitions: map[string]*jsonSchema{},
		Properties: map[string]*jsonSchema{"apiVersion": {Enum: []string{schema.APIVersion}}, "kind": {Enum: schema.KindNames()}},
	}
	for _, kind := range schema.Kinds {
		isKind := &jsonSchema{Required: []string{"kind"}, Properties: map[string]*jsonSchema{"kind": {Enum: []string{kind.Name}}}}
		root.AllOf = append(root.AllOf, &jsonSchema{If: isKind, Then: root.refer(kind.Shape)})
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(root)
	return text.Bytes(), err
}

// refer describes a shape, once for all its uses if it has a name.
func (root *jsonSchema) refer(s *shape.Shape) *jsonSchema {
	if s.Name == "" {
		return root.describe(s)
	}
	if root.Definitions[s.Name] == nil {
		root.Definitions[s.Name] = root.describe(s)
	}
	return &jsonSchema{Ref: "#/definitions/" + s.Name}
}

func (root *jsonSchema) describe(s *shape.Shape) *jsonSchema {
	types := map[document.Kind]string{
		document.Bool: "boolean", document.Int: "integer", document.Float: "number", document.String: "string", document.List: "array", document.Map: "object",
	}
	out := &jsonSchema{Description: s.Doc, Type: types[s.Type], Enum: s.Choices}
	for _, bound := range s.Bounds {
		limit(out, bound)
	}
	for _, arm := range s.Either {
		out.AnyOf = append(out.AnyOf, root.refer(arm))
	}
	for _, pattern := range s.Patterns {
		out.AllOf = append(out.AllOf, &jsonSchema{Pattern: pattern.String(), PatternError: "Must be " + cmp.Or(s.Expect, "well formed") + "."})
	}
	for _, pattern := range s.Forbidden {
		out.AllOf = append(out.AllOf, &jsonSchema{Not: &jsonSchema{Pattern: pattern.String()}})
	}
	if s.NonEmpty {
		out.MinItems = 1
	}
	switch {
	case s.Type == document.List:
		out.Items = root.refer(s.Elem)
	case s.Key != nil:
		out.Names, out.Additional = root.refer(s.Key), root.refer(s.Elem)
	case s.Fields != nil:
		out.Properties, out.Additional = map[string]*jsonSchema{}, false
	}
	for _, field := range s.Fields {
		out.Properties[field.Name] = root.property(field)
		if field.Needed() || len(field.Shape.Choices) == 1 {
			out.Required = append(out.Required, field.Name)
		}
	}
	return out
}

// limit adds a bound. JSON Schema cannot order strings, so only validate checks such a bound.
func limit(s *jsonSchema, bound shape.Bound) {
	constant := json.RawMessage(bound.Value.Text)
	if bound.Value.Kind == document.String {
		constant, _ = json.Marshal(bound.Value.Text) // A string always encodes.
	}
	keyword := map[token.Token]*json.Number{token.GEQ: &s.Minimum, token.LEQ: &s.Maximum, token.GTR: &s.Above, token.LSS: &s.Below}[bound.Op]
	switch {
	case bound.Op == token.EQL:
		s.Const = constant
	case bound.Op == token.NEQ:
		s.AllOf = append(s.AllOf, &jsonSchema{Not: &jsonSchema{Const: constant}})
	case bound.Value.Kind == document.String:
	case *keyword == "":
		*keyword = json.Number(constant)
	default:
		second := &jsonSchema{}
		limit(second, bound)
		s.AllOf = append(s.AllOf, second)
	}
}

func (root *jsonSchema) property(field shape.Field) *jsonSchema {
	out := root.refer(field.Shape)
	if out.Ref != "" { // Draft 7 ignores whatever is beside a reference.
		out = &jsonSchema{AllOf: []*jsonSchema{out}}
	}
	out.Description = field.Doc
	if field.DefaultWords != "" {
		out.Description += " Default: " + field.DefaultWords + "."
	} else if field.Default != "" {
		out.Default = json.RawMessage(field.Default)
	}
	return out
}
