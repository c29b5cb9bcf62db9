package child

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

// readPlain reads a file of manifests, without kustomize.
func readPlain(from *files.Recorder, name string) *Part {
	data, err := from.ReadFile(name)
	if err != nil {
		return &Part{Problems: ProblemAt(FileStart(name), "%v", from.Explain(name, err))}
	}
	return parseManifests(name, data)
}

func parseManifests(name string, data []byte) *Part {
	nodes, found := document.ReadAsKubectl(name, data)
	read := draftsOf(nodes)
	read.problems = append(fleet.ProblemsOf(found), read.problems...)
	return read.part()
}

func draftsOf(nodes []*document.Node) (read draftSet) {
	for _, node := range nodes {
		if object.GroupOf(node.TextAt("apiVersion")) == contract.Group {
			continue // the fleet's own documents may sit beside a cluster's manifests
		}
		admitted := read.admit(node)
		if !admitted {
			continue
		}
		read.problems = append(read.problems, secretWarnings(node)...)
		obj, value, err := encode(node)
		if err != nil {
			read.problems = append(read.problems, ProblemAt(obj.Position, "%v", err)...)
			continue
		}
		read.drafts = append(read.drafts, draft{Object: obj, value: value, written: writtenIn(node), place: func(f flaw) text.Position { return f.positionIn(node, obj.Position) }})
	}
	return read
}

// admit reports whether a document is an object to apply. If it is not, the set records why.
func (s *draftSet) admit(node *document.Node) bool {
	if neverApplied(textsOf(node.Get("metadata", "annotations"))) {
		s.leftOut++
		return false
	}
	if mistakes := checkManifest(node); mistakes.HasErrors() {
		s.problems = append(s.problems, mistakes...)
		return false
	}
	return true
}

func textsOf(mapping *document.Node) map[string]string {
	if mapping == nil {
		return nil
	}
	texts := make(map[string]string, len(mapping.Fields))
	for _, field := range mapping.Fields {
		texts[field.Name] = field.Value.Text
	}
	return texts
}

// readDocuments reads what is meant for kustomize, whose YAML is 1.2.
func readDocuments(name string, data []byte) ([]*document.Node, fleet.Problems) {
	nodes, found := document.Read(name, data)
	return nodes, fleet.ProblemsOf(found)
}

// checkManifest finds what would keep a document from being an object at all.
func checkManifest(node *document.Node) fleet.Problems {
	at := node.Position
	if node.Kind != document.Map {
		return ProblemAt(at, "this document is %s, and a manifest is a mapping with apiVersion, kind and metadata.name; fix it, or move it out of the manifests", node.Kind)
	}
	if problems := checkNotEncrypted(node); problems != nil {
		return problems
	}
	if object.GroupOf(node.TextAt("apiVersion")) == "kustomize.config.k8s.io" {
		return ProblemAt(at, "kustomize finds a kustomization only by the name kustomization.yaml; rename this file")
	}
	if node.Get("metadata", "generateName") != nil && node.Get("metadata", "name") == nil {
		return ProblemAt(at, "an object with only metadata.generateName cannot be found again to update or prune; give it a metadata.name")
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata"}, {"metadata", "name"}} {
		parent, key := node.Get(path[:len(path)-1]...), path[len(path)-1]
		if value := parent.Get(key); value != nil && (value.Kind == document.Map || parent.TextAt(key) != "") {
			continue
		}
		for _, field := range parent.Fields {
			if field.Name != key && strings.EqualFold(field.Name, key) {
				return ProblemAt(field.Position, "field %q has the wrong letter case; write %q", field.Name, key)
			}
		}
		return ProblemAt(parent.Position, "this document has no %s; add it, or move the file out of the manifests if it is not one", strings.Join(path, "."))
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		if value := node.Get(path...); value != nil && value.Kind != document.String && value.Kind != document.Null {
			return ProblemAt(value.Position, "%s is %s, and must be a string; put it in quotes", strings.Join(path, "."), value.Kind)
		}
	}
	for _, key := range []string{"labels", "annotations"} {
		if value := node.Get("metadata", key); value != nil && value.Kind != document.Map && value.Kind != document.Null {
			return ProblemAt(value.Position, "metadata.%s is %s, and must be a mapping; write each as 'key: value'", key, value.Kind)
		}
	}
	return checkKind(node)
}

// textMaps lists where an object holds maps of strings. An unquoted 1.10, 010 or
// true there can only mean that text, which YAML's number would lose.
func textMaps(apiVersion, kind string) [][]string {
	paths := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}
	workload := func(spec ...string) {
		for _, rest := range [][]string{
			{"selector", "matchLabels"}, {"template", "spec", "nodeSelector"},
			{"template", "metadata", "labels"}, {"template", "metadata", "annotations"},
		} {
			paths = append(paths, append(spec[:len(spec):len(spec)], rest...))
		}
	}
	switch group := cmp.Or(object.GroupOf(apiVersion), "core"); {
	case group == "batch" && kind == "CronJob":
		workload("spec", "jobTemplate", "spec")
	case group == "apps" || group == "batch":
		workload("spec")
	case group == "core" && kind == "Service":
		paths = append(paths, []string{"spec", "selector"})
	case group == "core" && kind == "Pod":
		paths = append(paths, []string{"spec", "nodeSelector"})
	case group == "core" && (kind == "ConfigMap" || kind == "Secret"):
		paths = append(paths, []string{"data"}, []string{"stringData"})
	}
	return paths
}

// encode also returns the object unencoded.
func encode(node *document.Node) (object.Object, map[string]any, error) {
	obj := object.Object{
		APIVersion: node.TextAt("apiVersion"), Kind: node.TextAt("kind"),
		Namespace: node.TextAt("metadata", "namespace"), Name: node.TextAt("metadata", "name"),
		Position: node.Position,
	}
	value := node.KubectlValue(func(path []string) bool { return holdsText(obj, path) }).(map[string]any)
	for _, path := range textMaps(obj.APIVersion, obj.Kind) {
		written := node.Get(path...)
		if written == nil || written.Kind != document.Map {
			continue
		}
		texts := value
		for _, key := range path {
			texts = texts[key].(map[string]any)
		}
		for _, field := range written.Fields {
			if kind := field.Value.Kind; kind != document.Null && kind != document.Map && kind != document.List {
				texts[field.Name] = field.Value.Text
			}
		}
	}
	var err error
	obj.JSON, err = json.Marshal(value)
	if err != nil {
		return obj, nil, fmt.Errorf("%s holds a number that JSON cannot; put it in quotes", obj.Ref().Quoted())
	}
	return obj, value, nil
}
