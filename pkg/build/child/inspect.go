package child

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

var errRefused = errors.New("refused")

// role is what a kustomization uses a file for.
type role int

const (
	roleBytes      role = iota // a generator's data, which must stay as it is
	roleSecretData             // the same, for a Secret
	roleResource
	roleYAML // a patch or some configuration
)

// inspector sees each file on its way to kustomize. It stops what kustomize must
// not get, and reports mistakes at their lines, which kustomize cannot.
type inspector struct {
	from *files.Recorder
	top  string
	memo *memo

	roles          map[string]role
	kustomizations map[string]string              // by folder
	origins        map[[2]string][]*writtenObject // by kind and name
	namesRemote    map[string]bool                // by kustomization
	ciphertexts    map[string]text.Position
	resources      int
	customSchema   bool
	sorted         bool // by the top kustomization's sortOptions
	own            ownFiles
	secrets        redactor
	placeholders   *placeholderIndex
	charts         *inflater
	problems       fleet.Problems
}

func newInspector(from *files.Recorder, top string, charts *chartSet, memo *memo) *inspector {
	return &inspector{
		from: from, top: top, memo: memo, charts: newInflater(charts), own: ownFiles{folders: []string{path.Dir(top)}},
		roles: map[string]role{}, kustomizations: map[string]string{}, origins: map[[2]string][]*writtenObject{},
		namesRemote: map[string]bool{}, ciphertexts: map[string]text.Position{},
	}
}

// inspect returns what kustomize is to read in place of a file's data.
func (in *inspector) inspect(name string, data []byte) ([]byte, error) {
	role, listed := in.roles[name]
	kustomization := IsKustomization(name) && !listed
	in.noteCiphertexts(name, data)
	in.placeholders.addFile(name, data)
	in.charts.shapedBy(data)
	if role == roleSecretData {
		in.secrets.add(string(data))
	}
	if role == roleYAML && IsNameless(string(data)) {
		return nil, nil
	}
	if !kustomization && role != roleResource && role != roleYAML {
		return data, nil
	}

	var nodes []*document.Node
	var problems fleet.Problems
	if role == roleResource {
		problems = in.noteResources(name, data)
	} else {
		nodes, problems = readDocuments(name, data)
	}
	for _, node := range nodes {
		problems = append(problems, in.noteDocument(name, node)...)
		if kustomization {
			in.kustomizations[path.Dir(name)] = name
			problems = append(problems, in.checkKustomization(name, node)...)
		} else {
			problems = slices.Concat(problems, checkNotEncrypted(node), secretWarnings(node))
		}
	}
	in.problems = append(in.problems, problems...)
	if role == roleResource && in.problems.HasErrors() {
		return nil, nil // go on, to find the other files' mistakes in the same run
	}
	if problems.HasErrors() {
		return nil, errRefused
	}
	text, _ := document.Text(name, data)
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	// Kustomize's parser refuses the directive, and a comment keeps the line numbers.
	text = bytes.ReplaceAll(append([]byte("\n"), text...), []byte("\n%YAML "), []byte("\n#YAML "))[1:]
	if kustomization && len(nodes) > 0 {
		text, problems = in.charts.inflate(name, nodes[0], text)
		in.problems = append(in.problems, problems...)
		if problems.HasErrors() || in.charts.stopped() {
			return nil, errRefused
		}
	}
	if in.namesRemote[name] {
		return in.localize(name, text)
	}
	return text, nil
}

func (in *inspector) noteDocument(file string, node *document.Node) fleet.Problems {
	in.secrets.addDocument(node)
	in.placeholders.addDocument(node)
	return in.noteConfig(file, node)
}

func (in *inspector) noteResource(node *document.Node) fleet.Problems {
	if node.Kind == document.Map && len(node.Fields) == 0 {
		return nil
	}
	if object.GroupOf(node.TextAt("apiVersion")) != "kustomize.config.k8s.io" {
		if problems := checkManifest(node); problems != nil {
			return problems
		}
	}
	in.resources++
	if in.resources == MaxObjects+1 {
		return ProblemAt(FileStart(in.top), "this kustomization %s", refusalObjects)
	}
	in.addOrigin(node)
	return secretWarnings(node)
}

// inspectInline checks YAML that is written as a string inside a kustomization.
func (in *inspector) inspectInline(text *document.Node) (problems fleet.Problems) {
	nodes, found := readDocuments(text.File, []byte(text.Text))
	for _, node := range nodes {
		in.secrets.addDocument(node)
		in.placeholders.addInline(node, text.Position)
		found = slices.Concat(found, checkNotEncrypted(node), secretWarnings(node), in.noteConfig(text.File, node))
	}
	for _, p := range found {
		p.Position = text.Position
		if strings.Contains(text.Text, "\n") && !p.Warning {
			p.Message = "in this block: " + p.Message
		}
		problems = append(problems, p)
	}
	return problems
}
