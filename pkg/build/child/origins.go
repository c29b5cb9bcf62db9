package child

import (
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

// writtenObject is an object as it was written.
type writtenObject struct {
	at        text.Position
	namespace string
	// document may have to parse the file.
	document func() *document.Node
}

func (o *writtenObject) node() *document.Node {
	if o == nil {
		return nil
	}
	return o.document()
}

func writtenIn(node *document.Node) *writtenObject {
	return &writtenObject{node.Position, node.TextAt("metadata", "namespace"), func() *document.Node { return node }}
}

func (in *inspector) addOrigin(node *document.Node) {
	key := [2]string{node.TextAt("kind"), node.TextAt("metadata", "name")}
	in.origins[key] = append(in.origins[key], writtenIn(node))
}

// origin is nil for an object that was renamed or generated.
func (in *inspector) origin(o object.Object) *writtenObject {
	candidates := in.origins[[2]string{o.Kind, o.Name}]
	for _, candidate := range candidates {
		if len(candidates) == 1 || candidate.namespace == o.Namespace {
			return candidate
		}
	}
	return nil
}

// noteResources notes a file's objects. Parsing is half of what a small edit to a large kustomization
// would cost, so of a file that has only plain objects the memo keeps their headings.
func (in *inspector) noteResources(name string, data []byte) fleet.Problems {
	key := fileKey{sha256.Sum256(data), in.placeholders != nil}
	if headings, known := in.memo.earlier[key]; known && in.resources+len(headings) <= MaxObjects {
		in.memo.used[key] = headings
		in.addHeadings(name, data, headings)
		return nil
	}
	nodes, problems := readDocuments(name, data)
	for _, node := range nodes {
		problems = append(append(problems, in.noteDocument(name, node)...), in.noteResource(node)...)
	}
	if len(problems) > 0 || slices.ContainsFunc(nodes, in.isMoreThanAnObject) {
		return problems
	}
	headings := make([]heading, len(nodes))
	for i, node := range nodes {
		headings[i] = heading{node.TextAt("kind"), node.TextAt("metadata", "name"), node.TextAt("metadata", "namespace"), node.Line, node.Column}
	}
	in.memo.used[key] = headings
	return nil
}

// isMoreThanAnObject is true of a document that noteDocument takes something from, or that noteResource passes over.
func (in *inspector) isMoreThanAnObject(node *document.Node) bool {
	return isSecret(node) || len(node.Fields) == 0 || node.TextAt("apiVersion") == "builtin" || in.placeholders != nil && holdsPlaceholder(node)
}

func holdsPlaceholder(node *document.Node) bool {
	return hasPlaceholder(node.Text) || slices.ContainsFunc(node.Items, holdsPlaceholder) ||
		slices.ContainsFunc(node.Fields, func(f document.Field) bool { return hasPlaceholder(f.Name) || holdsPlaceholder(f.Value) })
}

func (in *inspector) addHeadings(name string, data []byte, headings []heading) {
	nodes := sync.OnceValue(func() []*document.Node {
		nodes, _ := readDocuments(name, data)
		return nodes
	})
	in.resources += len(headings)
	for i, h := range headings {
		key, at := [2]string{h.Kind, h.Name}, text.Position{File: name, Line: h.Line, Column: h.Column}
		in.origins[key] = append(in.origins[key], &writtenObject{at, h.Namespace, func() *document.Node { return nodes()[i] }})
	}
}
