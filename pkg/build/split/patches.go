package split

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	k8syaml "sigs.k8s.io/yaml"
)

// patch is an entry of any of the three lists of patches.
type patch struct {
	*entry
	text   []byte
	target *types.Selector
	list   patchList
}

type patchList int

const (
	inStrategicMerge patchList = iota
	inPatches
	inJSON6902
)

//nolint:staticcheck // Kustomize still reads the deprecated fields.
func (t *Tree) readPatches(l *layer) error {
	for _, written := range l.PatchesStrategicMerge {
		p := types.Patch{Patch: string(written)}
		if _, err := t.provider.GetResourceFactory().SliceFromBytes([]byte(written)); err != nil {
			p = types.Patch{Path: string(written)}
		}
		if err := t.readPatch(l, p, inStrategicMerge, func(k *types.Kustomization) { k.PatchesStrategicMerge = append(k.PatchesStrategicMerge, written) }); err != nil {
			return err
		}
	}
	for _, p := range l.Patches {
		trimmed := p
		trimmed.Patch = strings.TrimSpace(p.Patch)
		if err := t.readPatch(l, trimmed, inPatches, func(k *types.Kustomization) { k.Patches = append(k.Patches, p) }); err != nil {
			return err
		}
	}
	for _, p := range l.PatchesJson6902 {
		if err := t.readPatch(l, p, inJSON6902, func(k *types.Kustomization) { k.PatchesJson6902 = append(k.PatchesJson6902, p) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) readPatch(l *layer, written types.Patch, list patchList, addTo func(*types.Kustomization)) error {
	switch {
	case (written.Path == "") == (written.Patch == "") || list == inJSON6902 && (written.Target == nil || written.Target.Name == ""):
		return Reason("a patch lacks a field, or has too many")
	case written.Options != nil && (written.Options.AllowNameChange || written.Options.AllowKindChange):
		return errRenames
	}
	p := patch{t.newEntry(l, addTo), []byte(written.Patch), written.Target, list}
	if written.Path != "" {
		read, err := t.load(l, written.Path)
		if err != nil {
			return err
		}
		p.files, p.text = []file{read}, read.data
	}
	if list == inJSON6902 {
		l.laterPatches = append(l.laterPatches, p)
	} else {
		l.patches = append(l.patches, p)
	}
	return nil
}

func (t *tracer) applyPatches(patches []patch, r *roster) error {
	for _, p := range patches {
		apply := t.applyByTarget
		if p.target == nil {
			apply = t.applyByID
		}
		if err := apply(p, r); err != nil {
			return err
		}
	}
	return nil
}

// applyByID takes each document of a file on its own, since an overlay often patches many objects in one.
func (t *tracer) applyByID(p patch, r *roster) error {
	documents := []part{{entry: p.entry}}
	if p.files != nil {
		var err error
		if documents, err = documentsOf(p.entry, p.text); err != nil {
			return err
		}
	}
	total := 0
	for _, document := range documents {
		merges, content, err := t.mergesIn(p, document)
		if err != nil {
			return err
		}
		content.mix(digest{byte(p.list)})
		var targets []*member
		for i := range merges {
			if merges[i].MayBeItem && document.text != nil {
				return Reason("a file of patches has a List among its documents")
			}
			found := t.orIdle(p.layer, r.thatHad(idOf(merges[i].resID())))
			if err := noteMerge(&merges[i], found); err != nil {
				return err
			}
			targets = append(targets, found...)
		}
		tie(targets...)
		for _, m := range targets {
			m.take(document, content)
		}
		total += len(merges)
	}
	if total == 0 && p.list == inStrategicMerge {
		return Reason("a patch is empty")
	}
	return nil
}

func (t *tracer) mergesIn(p patch, document part) ([]outline, digest, error) {
	if p.files == nil {
		return t.outlines(p.text, nil)
	}
	return t.outlinesOf(document)
}

func noteMerge(merge *outline, targets []*member) error {
	if merge.ReplacesMetadata || merge.FromChart {
		return Reason("a patch may remove the annotations in which kustomize keeps an object's former names")
	}
	for _, m := range targets {
		m.add(&merge.Values)
		m.mayBeDeleted = m.mayBeDeleted || merge.Deletes
	}
	return nil
}

func (t *tracer) applyByTarget(p patch, r *roster) error {
	selected, err := r.selectedBy(p.target)
	if err != nil {
		return err
	}
	merges, _, err := t.outlines(p.text, nil)
	if _, notObjects := errors.AsType[notObjectsError](err); notObjects || p.list == inJSON6902 {
		merges, err = nil, noteOperations(p.text, selected)
	}
	for i := range merges {
		err = errors.Join(err, noteMerge(&merges[i], selected))
	}
	content, failure := p.digest()
	for _, m := range t.orIdle(p.layer, selected) {
		m.take(part{entry: p.entry}, content)
	}
	return errors.Join(err, failure)
}

// selectedBy returns those whose ids a patch's target matches. Their labels and annotations are left to kustomize.
func (r *roster) selectedBy(target *types.Selector) ([]*member, error) {
	pattern, err := types.NewSelectorRegex(target)
	if err != nil {
		return nil, err
	}
	return filter(r.mayMatch(target.Name), func(m *member) bool {
		first, last := m.ids[0], m.id()
		return pattern.MatchGvk(m.now.Gvk) && (pattern.MatchName(first.name) || pattern.MatchName(last.name)) &&
			(pattern.MatchNamespace(first.namespace) || pattern.MatchNamespace(last.namespace))
	}), nil
}

// mayMatch narrows the search for a name's pattern, if it is no more than a name.
func (r *roster) mayMatch(pattern string) []*member {
	if regexp.QuoteMeta(pattern) != pattern {
		return r.members
	}
	return r.named(pattern)
}

// noteOperations is noteMerge for a JSON patch.
func noteOperations(text []byte, targets []*member) (err error) {
	if !bytes.HasPrefix(text, []byte("[")) {
		if text, err = k8syaml.YAMLToJSON(text); err != nil {
			return err
		}
	}
	var operations []map[string]any
	if err := json.Unmarshal(text, &operations); err != nil {
		return err
	}
	var written yaml.Node
	if err := written.Encode(operations); err != nil {
		return err
	}
	inserted, err := valuesOf(&written)
	if err != nil {
		return err
	}
	moves := false
	for _, operation := range operations {
		path, _ := operation["path"].(string)
		from, copies := operation["from"].(string)
		if isInternal(path) || isInternal(from) {
			return errInternal
		}
		if targets != nil && (operation["op"] != "test" && pointsAtID(path) || operation["op"] == "move" && pointsAtID(from)) {
			return errRenames
		}
		// An image that is set by its path is under no key of that name.
		if text, isText := operation["value"].(string); isText {
			inserted.Words = append(inserted.Words, text)
		}
		moves = moves || copies
	}
	for _, m := range targets {
		m.add(&inserted)
		m.mayBeRecorded, m.moved = true, m.moved || moves
	}
	return nil
}

func pointsAtID(pointer string) bool { return isIDPath(strings.Split(pointer, "/")[1:]) }

// isIDPath reports whether a field is a part of an object's id, or holds one.
func isIDPath(path []string) bool {
	switch {
	case len(path) == 0 || slices.Contains([]string{"", "kind", "apiVersion"}, path[0]):
		return true
	case path[0] != yaml.MetadataField:
		return false
	}
	return len(path) == 1 || slices.Contains([]string{"", "name", "namespace"}, path[1])
}
