package cuefiles

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/fleet/shape"
)

// frame is the schema with its defaults and none of its constraints. The user's
// CUE can read every default, and a mistake still leaves a value to explain.
func frame(schema *shape.Schema) (*ast.File, error) {
	var b strings.Builder
	b.WriteString("package " + Package + "\n")
	for _, kind := range schema.Kinds {
		label, name := kind.Root+"?", ""
		if kind.Many {
			label, name = kind.Root+": [Name=string]", "name: *Name | _"
		}
		fmt.Fprintf(&b, "%s: {\napiVersion: *%q | _\nkind: *%q | _\nmetadata: {%s}\nspec: ", label, schema.APIVersion, kind.Name, name)
		writeDefaults(&b, kind.Shape.Field("spec").Shape)
		b.WriteString("}\n")
	}
	return parser.ParseFile("", b.String())
}

func writeDefaults(b *strings.Builder, s *shape.Shape) {
	b.WriteString("{\n")
	for _, field := range s.Fields {
		if field.Default != "" {
			fmt.Fprintf(b, "%s: *%s | _\n", field.Name, field.Default)
		} else if !field.Optional && !field.Required {
			b.WriteString(field.Name + ": ")
			writeDefaults(b, field.Shape)
		}
	}
	b.WriteString("}\n")
}

// definitions gives the schema's definitions, such as #Cluster, to files that use
// one and do not declare it, as stock cue does when it is given both.
func definitions(files []*ast.File) *ast.File {
	used, declared := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		for _, ident := range file.Unresolved {
			used[ident.Name] = true
		}
		for _, decl := range file.Decls {
			if field, ok := decl.(*ast.Field); ok {
				declared[fieldName(field)] = true
			}
		}
	}
	all, needed := &ast.File{Decls: []ast.Decl{&ast.Package{Name: ast.NewIdent(Package)}}}, false
	for name := range used {
		needed = needed || strings.HasPrefix(name, "#") && !declared[name]
	}
	if !needed {
		return all
	}
	for _, file := range shape.Files() {
		for _, decl := range file.Decls {
			if field, ok := decl.(*ast.Field); ok && strings.HasPrefix(fieldName(field), "#") {
				all.Decls = append(all.Decls, field)
			}
		}
	}
	return all
}

// anonymous takes the positions out of files, so that any which CUE reports is the user's.
func anonymous(files []*ast.File) []*ast.File {
	for _, file := range files {
		ast.Walk(file, func(n ast.Node) bool {
			ast.SetPos(n, token.NoPos)
			return true
		}, nil)
	}
	return files
}

func dataFile(documents []Document) *ast.File {
	file := &ast.File{Decls: []ast.Decl{&ast.Package{Name: ast.NewIdent(Package)}}}
	byRoot := map[string]*ast.StructLit{}
	for _, d := range documents {
		if !d.Kind.Many {
			file.Decls = append(file.Decls, &ast.Field{Label: ast.NewIdent(d.Kind.Root), Value: Expr(d.Node)})
			continue
		}
		if byRoot[d.Kind.Root] == nil {
			byRoot[d.Kind.Root] = &ast.StructLit{}
			file.Decls = append(file.Decls, &ast.Field{Label: ast.NewIdent(d.Kind.Root), Value: byRoot[d.Kind.Root]})
		}
		byRoot[d.Kind.Root].Elts = append(byRoot[d.Kind.Root].Elts, &ast.Field{Label: ast.NewString(d.Name), Value: Expr(d.Node)})
	}
	return file
}

// Expr returns a value as CUE.
func Expr(n *document.Node) ast.Expr {
	switch n.Kind {
	case document.Map:
		lit := &ast.StructLit{}
		for _, field := range n.Fields {
			lit.Elts = append(lit.Elts, &ast.Field{Label: ast.NewString(field.Name), Value: Expr(field.Value)})
		}
		return lit
	case document.List:
		lit := &ast.ListLit{Elts: slices.Grow([]ast.Expr(nil), len(n.Items))}
		for _, item := range n.Items {
			lit.Elts = append(lit.Elts, Expr(item))
		}
		return lit
	default:
	}
	switch value := n.Value().(type) {
	case string:
		return ast.NewString(value)
	case bool:
		return ast.NewBool(value)
	case int64:
		return ast.NewLit(token.INT, strconv.FormatInt(value, 10))
	case float64:
		return ast.NewLit(token.FLOAT, strconv.FormatFloat(value, 'e', -1, 64))
	default:
		return ast.NewNull()
	}
}
