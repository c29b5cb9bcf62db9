package child

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/envsubst/parse"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

const substituteMark = "kustomize.toolkit.fluxcd.io/substitute"

// Unfilled is an object of a Template that has variables in it.
type Unfilled struct {
	// Index is its place among the Template's Objects.
	Index int
	// Places holds where each string with a variable was written, by pathKey.
	Places map[string]Place
}

// Place is where and how a string was written.
type Place struct {
	text.Position
	Quoted bool
}

// Use is one mention of a variable.
type Use struct {
	Name string
	// Required is false where the mention has a default.
	Required bool
	Position text.Position
	In       object.Ref
}

func pathKey(path []string) string { return strings.Join(path, "\x00") }

// hasPlaceholder reports whether substitution may change a string. As in Flux, $$ is one $.
func hasPlaceholder(s string) bool { return strings.Contains(s, "${") || strings.Contains(s, "$$") }

func substitutes(d draft) bool {
	disabled := func(place string) bool {
		return strings.EqualFold(textAt(mapAt(d.value, "metadata", place), substituteMark), "disabled")
	}
	return !d.Ref().Is("apiextensions.k8s.io", "CustomResourceDefinition") && !disabled("labels") && !disabled("annotations")
}

// addUnfilled takes a draft that has variables in it, and reports whether it has.
func (t *Template) addUnfilled(d draft, index *placeholderIndex) bool {
	if !substitutes(d) {
		return false
	}
	places := map[string]Place{}
	note := func(path []string, s string) Place {
		place := index.find(d, path, s)
		tree, err := parse.Parse(s)
		if err != nil {
			t.Problems = append(t.Problems, ProblemAt(place.Position, "%s: %s has a ${ that is no variable (%v); write $${ to keep it, or label the object %s: disabled",
				d.Ref().Quoted(), strings.Join(path, "."), err, substituteMark)...)
			return place
		}
		for _, use := range usesIn(tree.Root) {
			use.Position, use.In = cmp.Or(index.narrow(place.Position, use.Name), d.Position), d.Ref()
			t.Uses = append(t.Uses, use)
		}
		return place
	}
	rewrite(d.value, nil, func(path []string, key string, _ func(string) bool) string {
		// The value has been noted first, and its place says whether it has quotes.
		place, entry := note(path, key), pathKey(append(path, key))
		places[entry] = cmp.Or(places[entry], place)
		return key
	}, func(path []string, s string) any {
		places[pathKey(path)] = note(path, s)
		return s
	})
	if len(places) == 0 {
		return false
	}
	d.JSON, _ = json.Marshal(d.value) // It has been encoded before, and only its namespace may be new.
	t.Unfilled, t.Objects = append(t.Unfilled, Unfilled{len(t.Objects), places}), append(t.Objects, d.Object)
	return true
}

func usesIn(node parse.Node) (uses []Use) {
	var inner []parse.Node
	switch node := node.(type) {
	case *parse.ListNode:
		inner = node.Nodes
	case *parse.FuncNode:
		hasDefault := slices.Contains([]string{"-", "+", "=", "?"}, strings.TrimPrefix(node.Name, ":"))
		uses, inner = []Use{{Name: node.Param, Required: !hasDefault}}, node.Args
	}
	for _, node := range inner {
		uses = append(uses, usesIn(node)...)
	}
	return uses
}

// keyRewriter gives a key's new name. taken reports whether its mapping has a name already.
type keyRewriter func(path []string, key string, taken func(string) bool) string

// rewrite replaces, in place and in order, each key and each string that has a placeholder. Paths
// are as they were before, with a number for the item of a list. A key's is that of its mapping.
func rewrite(value any, path []string, key keyRewriter, str func([]string, string) any) any {
	switch value := value.(type) {
	case string:
		if hasPlaceholder(value) {
			return str(slices.Clone(path), value)
		}
	case []any:
		for i := range value {
			value[i] = rewrite(value[i], append(path, strconv.Itoa(i)), key, str)
		}
	case map[string]any:
		var unfilled []string
		for _, name := range slices.Sorted(maps.Keys(value)) {
			value[name] = rewrite(value[name], append(path, name), key, str)
			if hasPlaceholder(name) {
				unfilled = append(unfilled, name)
			}
		}
		for _, name := range unfilled {
			entry := value[name]
			delete(value, name)
			value[key(slices.Clone(path), name, func(other string) bool { _, taken := value[other]; return taken })] = entry
		}
	}
	return value
}

// placeholderIndex remembers where an App's strings with variables were written, which
// its objects no longer show once kustomize has had them. A nil one remembers nothing.
type placeholderIndex struct {
	byText map[string][]writtenString
	// lines holds the files that have a variable, in the order of names.
	lines map[string][]string
	names []string
	// parts holds, by variable, where the App's own fields give a part of a string.
	parts map[string]text.Position
}

type writtenString struct {
	Place
	// field is the key that it is the value of.
	field string
}

func newPlaceholderIndex() *placeholderIndex {
	return &placeholderIndex{byText: map[string][]writtenString{}, lines: map[string][]string{}, parts: map[string]text.Position{}}
}

func (x *placeholderIndex) addFile(name string, data []byte) {
	if x != nil && x.lines[name] == nil && hasPlaceholder(string(data)) {
		x.lines[name], x.names = strings.Split(string(data), "\n"), append(x.names, name)
	}
}

func (x *placeholderIndex) addDocument(node *document.Node) { x.add(node, "", text.Position{}) }

// addInline adds YAML that is written as a string at some position.
func (x *placeholderIndex) addInline(node *document.Node, at text.Position) { x.add(node, "", at) }

func (x *placeholderIndex) addPart(part string, at text.Position) {
	for _, found := range mention.FindAllStringSubmatch(part, -1) {
		if x != nil {
			x.parts[found[2]] = at
		}
	}
}

func (x *placeholderIndex) add(node *document.Node, field string, at text.Position) {
	if x == nil || node == nil {
		return
	}
	if hasPlaceholder(node.Text) {
		x.byText[node.Text] = append(x.byText[node.Text], writtenString{Place{cmp.Or(at, node.Position), !node.Bare}, field})
	}
	for _, item := range node.Items {
		x.add(item, field, at)
	}
	for _, entry := range node.Fields {
		x.add(&document.Node{Position: entry.Position, Text: entry.Name}, "", at)
		x.add(entry.Value, entry.Name, at)
	}
}

// find looks in the object's own document, then for the same text in any other.
func (x *placeholderIndex) find(d draft, path []string, s string) Place {
	node, field := d.written.node(), ""
	for _, step := range path {
		if i, err := strconv.Atoi(step); err == nil && node != nil && i < len(node.Items) {
			node = node.Items[i]
		} else {
			node, field = node.Get(step), step
		}
	}
	if node != nil && node.Text == s {
		return Place{node.Position, !node.Bare}
	}
	same := x.byText[s]
	if i := slices.IndexFunc(same, func(w writtenString) bool { return w.field == field }); i >= 0 {
		return same[i].Place
	}
	if same != nil {
		return same[0].Place
	}
	// It is a generator's data, or kustomize has put it together from parts.
	for _, found := range mention.FindAllStringSubmatch(s, -1) {
		if at, given := x.parts[found[2]]; given {
			return Place{Position: at}
		}
	}
	first, _, _ := strings.Cut(s[strings.Index(s, "$"):], "\n")
	for _, name := range x.names {
		if slices.ContainsFunc(x.lines[name], func(line string) bool { return strings.Contains(line, first) }) {
			return Place{Position: FileStart(name)}
		}
	}
	return Place{Position: d.Position}
}

var mention = regexp.MustCompile(`(\$+)\{#?(\w+)`)

// narrow moves from the start of a string, which may have many lines, to a variable in it.
func (x *placeholderIndex) narrow(from text.Position, name string) text.Position {
	lines := x.lines[from.File]
	for i := from.Line - 1; i >= 0 && i < len(lines); i++ {
		for _, found := range mention.FindAllStringSubmatchIndex(lines[i], -1) {
			escaped, column := (found[3]-found[2])%2 == 0, len([]rune(lines[i][:found[3]]))
			if !escaped && lines[i][found[4]:found[5]] == name && (i >= from.Line || column >= from.Column) {
				return text.Position{File: from.File, Line: i + 1, Column: column}
			}
		}
	}
	return from
}
