package reference

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/fleet/shape"
)

const introduction = `<!-- Generated from schemas/ by: go test ./pkg/fleet/reference -update -->

# Field reference

Each document has 'apiVersion: %s', a 'kind', its ['metadata'](#metadata) and a 'spec'.
The table of each kind lists the fields of its 'spec'. A field inside an optional one is required only
where that one is given. [Validation](validation.md) has the rules that span documents.

`

// page writes the reference. A shape with a name is described once, at the end.
type page struct {
	bytes.Buffer
	parts, formats []*shape.Shape
}

// Markdown describes every field of every kind.
func Markdown(schema *shape.Schema) []byte {
	var p page
	p.printf(strings.ReplaceAll(introduction, "'", "`"), schema.APIVersion)
	p.printf("| Kind | In a CUE file |\n|---|---|\n")
	for _, kind := range schema.Kinds {
		root := kind.Root
		if kind.Many {
			root += ".NAME"
		}
		p.printf("| [%s](#%s) | `%s` |\n", kind.Name, strings.ToLower(kind.Name), root)
	}
	p.parts = append(p.parts, schema.Kinds[0].Shape.Field("metadata").Shape)
	for _, kind := range schema.Kinds {
		p.section(kind.Shape, kind.Shape.Field("spec").Shape)
	}
	for i := 0; i < len(p.parts); i++ { // A part can add more.
		p.section(p.parts[i], p.parts[i])
	}
	p.printf("\n## Formats\n\n| Format | Is |\n|---|---|\n")
	slices.SortFunc(p.formats, func(a, b *shape.Shape) int { return strings.Compare(a.Name, b.Name) })
	for _, format := range p.formats {
		p.printf("| %s | %s |\n", format.Name, strings.NewReplacer("*", `\*`, "[", `\[`, "_", `\_`).Replace(format.Expect))
	}
	return p.Bytes()
}

func (p *page) printf(format string, args ...any) { fmt.Fprintf(&p.Buffer, format, args...) }

func (p *page) section(about, fields *shape.Shape) {
	p.printf("\n## %s\n\n%s\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n", about.Name, about.Doc)
	p.rows("", fields)
}

func (p *page) rows(prefix string, s *shape.Shape) {
	for _, field := range s.Fields {
		byDefault := field.DefaultWords
		if field.Required {
			byDefault = "**required**"
		} else if byDefault == "" && field.Default != "" {
			byDefault = "`" + strings.Trim(field.Default, `"`) + "`"
		}
		p.printf("| `%s%s` | %s | %s | %s |\n", prefix, field.Name, p.typeOf(field.Shape), byDefault, field.Doc)
		inner, joint := field.Shape, "."
		if inner.Type == document.List {
			inner, joint = inner.Elem, "[]."
		}
		if inner.Name == "" {
			p.rows(prefix+field.Name+joint, inner)
		}
	}
}

func (p *page) typeOf(s *shape.Shape) string {
	remember := func(list *[]*shape.Shape) {
		if !slices.Contains(*list, s) {
			*list = append(*list, s)
		}
	}
	switch {
	case s.Expect != "":
		remember(&p.formats)
		return fmt.Sprintf("[%s](#formats)", s.Name)
	case s.Name != "" && s.Fields != nil:
		remember(&p.parts)
		return fmt.Sprintf("[%s](#%s)", s.Name, strings.ToLower(s.Name))
	case s.Either != nil:
		return p.typeOf(s.Either[0]) + " or " + p.typeOf(s.Either[1])
	case s.Choices != nil:
		return "`" + strings.Join(s.Choices, "`, `") + "`"
	case s.NonEmpty:
		return "list of one or more: " + p.typeOf(s.Elem)
	case s.Type == document.List:
		return "list: " + p.typeOf(s.Elem)
	case s.Key != nil:
		return p.typeOf(s.Key) + " to " + p.typeOf(s.Elem)
	case s.Fields != nil:
		return "mapping"
	default:
		return strings.TrimPrefix(s.Words(), "a ")
	}
}
