package cuefiles

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/fleet/shape"
	"github.com/exclave-dev/exclave/pkg/text"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

// Input is what a fleet is written in.
type Input struct {
	Schema    *shape.Schema
	Files     []*ast.File
	Documents []Document
	// Dir is the fleet's folder. ReadFolder yields the CUE files of a folder, for imports.
	Dir        string
	ReadFolder func(dir string) iter.Seq2[string, []byte]
}

// Document is one document, in or out. A nil value in its Node is one that
// CUE could not give, and Problems says why.
type Document struct {
	Kind     *shape.Kind
	Name     string
	Node     *document.Node
	Problems []document.Problem
}

// Result is what the files and documents make together, with no defaults filled in.
type Result struct {
	Documents []Document
	// Problems holds those that belong to no document.
	Problems []document.Problem
	// Failed says that documents may be missing, because of those problems.
	Failed bool
	// Imported names the files that imports brought in.
	Imported []string
}

type evaluation struct {
	Result
	in      Input
	sources map[string]*ast.File
	written map[[2]string]*document.Node
}

// Evaluate unifies the files, which must all be of the package fleet, and the documents.
func Evaluate(in Input) Result {
	e := &evaluation{in: in, sources: map[string]*ast.File{}, written: map[[2]string]*document.Node{}}
	for _, file := range in.Files {
		e.sources[file.Filename] = file
	}
	for _, d := range in.Documents {
		e.written[d.key()] = d.Node
	}
	start := text.Position{File: in.Files[0].Filename, Line: 1, Column: 1}
	defaults, err := frame(in.Schema)
	if err != nil {
		e.fail(err, start)
		return e.Result
	}
	own := anonymous([]*ast.File{defaults, definitions(in.Files)})
	instance := e.instance(slices.Concat(own, []*ast.File{dataFile(in.Documents)}, in.Files))
	e.Failed = len(e.Problems) > 0
	if e.Failed {
		return e.Result
	}
	root := cuecontext.New().BuildInstance(instance)
	fields, err := members(root)
	if err != nil {
		e.fail(err, start)
		return e.Result
	}
	for _, field := range fields {
		e.rootField(field, start)
	}
	// A mistake outside every document, as in a hidden field, shows nowhere above.
	if len(e.Problems) == 0 && !slices.ContainsFunc(e.Documents, func(d Document) bool { return d.Problems != nil }) {
		if err := root.Validate(cue.Concrete(true)); err != nil {
			e.Problems = e.describe(err, start)
		}
	}
	return e.Result
}

func (d Document) key() [2]string {
	if d.Kind.Many {
		return [2]string{d.Kind.Name, d.Name}
	}
	return [2]string{d.Kind.Name}
}

func (e *evaluation) fail(err error, near text.Position) {
	e.Problems, e.Failed = append(e.Problems, e.describe(err, near)...), true
}

func (e *evaluation) rootField(field member, near text.Position) {
	at := cmp.Or(e.userPosition(field.value.Pos()), near)
	var roots []string
	for i := range e.in.Schema.Kinds {
		kind := &e.in.Schema.Kinds[i]
		if roots = append(roots, kind.Root); kind.Root != field.name {
			continue
		}
		if !kind.Many {
			e.document(Document{Kind: kind}, field, at)
			return
		}
		named, err := members(field.value)
		if err != nil {
			e.fail(err, at)
		}
		for _, one := range named {
			e.document(Document{Kind: kind, Name: one.name}, one, at)
		}
		return
	}
	hint := spelling.Hint(field.name, roots)
	for _, root := range roots {
		// A singular, or a longer name such as offloadPolicies.
		if strings.Contains(strings.ToLower(field.name), root[:min(5, len(root)-1)]) {
			hint = cmp.Or(hint, spelling.Hint(root, roots))
		}
	}
	e.Failed = e.Failed || hint != ""
	e.Problems = append(e.Problems, document.Problem{Position: at, Message: "unknown field " + shape.Quote(field.name) +
		" at the root, which takes " + strings.Join(roots, ", ") + cmp.Or(hint, "; start the name of a helper with _ or #")})
}

func (e *evaluation) document(d Document, field member, near text.Position) {
	w := walker{evaluation: e}
	d.Node, _ = w.node(field, e.written[d.key()], near, "")
	d.Problems = w.problems
	e.Documents = append(e.Documents, d)
}
