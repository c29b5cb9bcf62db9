package split

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	kresource "sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// part is an entry, or one document of an entry's file.
type part struct {
	*entry
	index int
	// text is nil unless the file has several documents.
	text []byte
}

// documentsOf cuts a file where kustomize's reader does.
func documentsOf(of *entry, data []byte) (documents []part, _ error) {
	rest := bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	if bytes.Contains(rest, []byte("\r\n")) {
		return nil, Reason("a line ends in two carriage returns")
	}
	for {
		before, after, found := bytes.Cut(rest, []byte("\n---"))
		comment, after, ended := bytes.Cut(after, []byte("\n"))
		if !found || !ended {
			break
		}
		if comment = bytes.TrimSpace(comment); len(comment) > 0 && comment[0] != '#' {
			return nil, Reason("a document starts on its separator's line")
		}
		documents, rest = append(documents, part{of, len(documents), rest[:len(before)+1]}), after
	}
	switch {
	case documents == nil:
		return []part{{entry: of}}, nil
	case len(rest) == 0:
		return documents, nil
	}
	return append(documents, part{of, len(documents), rest}), nil
}

// joinDocuments starts with a separator, because a List is read differently when it is a file's only document.
func joinDocuments(documents []part) []byte {
	text := []byte("\n")
	for _, document := range documents {
		text = append(append(text, "---\n"...), document.text...)
	}
	return text
}

// outline is all that grouping asks of an object or of a strategic merge patch.
type outline struct {
	APIVersion, Kind, Name, Namespace string
	// FromChart objects keep their namespace. They may have a FormerNamespace.
	FromChart       bool
	FormerNamespace string
	Values          values
	// Deletes and ReplacesMetadata are about a patch.
	Deletes, ReplacesMetadata bool
	// MayBeItem is true if it may be from a List. Kustomize takes those after the other documents of their file.
	MayBeItem bool
}

// values are the scalars in some YAML that could be an object's name or an image.
type values struct {
	Words []string
	// Partial is true if there are others.
	Partial bool
}

const longestName = 253

const errInternal = Reason("it uses kustomize's internal annotations, or binary YAML")

// outlinesOf reads a file's document as kustomize will.
func (t *tracer) outlinesOf(document part) ([]outline, digest, error) {
	if document.text == nil {
		return t.outlines(document.files[0].data, document.files[0].data)
	}
	return t.outlines(joinDocuments([]part{document}), document.text)
}

// outlines parses YAML, unless the memo has seen it. alone is the same with no separator before it, or nil if it may have several documents.
func (t *tracer) outlines(text, alone []byte) (_ []outline, _ digest, err error) {
	key := digestOf(text)
	found, known := t.memo.outlines.get(key)
	if known {
		return found, key, nil
	}
	resources := plainObject(alone)
	mayBeList := resources == nil && bytes.Contains(text, []byte("List"))
	if resources == nil {
		if resources, err = t.provider.GetResourceFactory().SliceFromBytes(text); err != nil {
			return nil, key, notObjectsError{err}
		}
	}
	found = make([]outline, len(resources))
	for i, r := range resources {
		if found[i], err = outlineOf(r); err != nil {
			return nil, key, err
		}
		found[i].MayBeItem = mayBeList
	}
	t.memo.outlines.put(key, found)
	return found, key, nil
}

// plainObject spares the half of kustomize's parsing that resolves aliases and Lists. It is nil if there may be any.
func plainObject(text []byte) []*kresource.Resource {
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil || len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode || hasAlias(&document) {
		return nil
	}
	r := &kresource.Resource{RNode: *yaml.NewRNode(document.Content[0])}
	if kind := r.GetKind(); kind == "" || strings.HasSuffix(kind, "List") || r.GetName() == "" {
		return nil
	}
	return []*kresource.Resource{r}
}

func hasAlias(node *yaml.Node) bool {
	return node.Kind == yaml.AliasNode || node.Value == "<<" || slices.ContainsFunc(node.Content, hasAlias)
}

// notObjectsError is about text that may yet be a JSON patch.
type notObjectsError struct{ error }

func outlineOf(r *kresource.Resource) (o outline, err error) {
	o = outline{APIVersion: r.GetApiVersion(), Kind: r.GetKind(), Name: r.GetName(), Namespace: r.GetNamespace()}
	metadata := fieldOf(r.YNode(), yaml.MetadataField)
	annotations, directive := fieldOf(metadata, yaml.AnnotationsField), fieldOf(r.YNode(), "$patch")
	o.Deletes = directive != nil && directive.Value == "delete"
	o.ReplacesMetadata = directive != nil && !o.Deletes || fieldOf(metadata, "$patch") != nil ||
		annotations != nil && (annotations.Kind != yaml.MappingNode || fieldOf(annotations, "$patch") != nil)
	if mark := fieldOf(annotations, konfig.HelmGeneratedAnnotation); mark != nil && mark.Value == "true" {
		o.FromChart = true
		for i, former := range r.PrevIds() {
			if i > 0 || former.Kind != o.Kind || former.Name != o.Name || r.CurId().IsClusterScoped() {
				return o, errInternal
			}
			o.FormerNamespace = former.EffectiveNamespace()
		}
		for _, name := range []string{"helm-generated", "previousKinds", "previousNames", "previousNamespaces"} {
			if err := yaml.NewRNode(annotations).PipeE(yaml.Clear(konfig.ConfigAnnoDomain + "/" + name)); err != nil {
				return o, err
			}
		}
	}
	o.Values, err = valuesOf(r.YNode())
	return o, err
}

func fieldOf(mapping *yaml.Node, name string) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[1]
		}
	}
	return nil
}

func valuesOf(node *yaml.Node) (found values, err error) {
	err = found.add(node, "")
	slices.Sort(found.Words)
	found.Words = slices.Clone(slices.Compact(found.Words))
	return found, err
}

func (v *values) add(node *yaml.Node, key string) (err error) {
	switch {
	case node.Tag == "!!binary" || node.Kind == yaml.AliasNode:
		return errInternal
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if key := pair[0]; isInternal(key.Value) && slices.Contains(kresource.BuildAnnotations, key.Value) || key.Tag == "!!binary" {
				return errInternal
			}
			err = errors.Join(err, v.add(pair[1], pair[0].Value))
		}
	case node.Kind != yaml.ScalarNode:
		for _, item := range node.Content {
			err = errors.Join(err, v.add(item, key))
		}
	case couldBeName(node.Value) || key == "image" || key == "reference":
		v.Words = append(v.Words, node.Value)
	default:
		v.Partial = true
	}
	return err
}

func isInternal(text string) bool { return strings.Contains(text, konfig.ConfigAnnoDomain) }

func couldBeName(text string) bool {
	return len(text) <= longestName && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// isPlainName is false of a name that kustomize may not keep as it is: it joins names with commas,
// expands $(VAR), and a JSON patch spells numbers and booleans anew.
func isPlainName(name string) bool {
	if !couldBeName(name) || strings.Contains(name, ",") || strings.Contains(name, "$(") || strings.Contains(name, "$$") {
		return false
	}
	return (&yaml.Node{Kind: yaml.ScalarNode, Value: name}).ShortTag() == yaml.NodeTagString
}
