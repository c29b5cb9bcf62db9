package split

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/utils"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	k8syaml "sigs.k8s.io/yaml"
)

// replacement is one of a kustomization's, which a group gets inline even if it is from a file.
type replacement struct {
	*entry
	types.Replacement
}

const errReplacement = Reason("a replacement lacks a field, or has too many")

func (t *Tree) readReplacements(l *layer) error {
	for _, written := range l.Replacements {
		all, err := t.replacementsOf(l, written)
		if err != nil {
			return err
		}
		for _, one := range all {
			l.replacements = append(l.replacements, replacement{t.newEntry(l, func(k *types.Kustomization) {
				k.Replacements = append(k.Replacements, types.ReplacementField{Replacement: one})
			}), one})
		}
	}
	return nil
}

func (t *Tree) replacementsOf(l *layer, written types.ReplacementField) (all []types.Replacement, _ error) {
	if written.Path == "" {
		return []types.Replacement{written.Replacement}, nil
	}
	if written.Source != nil || written.Targets != nil {
		return nil, errReplacement
	}
	read, err := t.load(l, written.Path)
	if err != nil {
		return nil, err
	}
	if k8syaml.Unmarshal(read.data, &all) == nil && all != nil {
		return all, nil
	}
	var one types.Replacement
	err = k8syaml.Unmarshal(read.data, &one)
	return []types.Replacement{one}, err
}

// applyReplacement gives each target all that its source could hold, and has the source built beside it.
func (t *tracer) applyReplacement(p replacement, r *roster) error {
	if len(p.Targets) == 0 || (p.Source == nil) == (p.SourceValue == nil) {
		return errReplacement
	}
	content, err := p.digest()
	if err != nil {
		return err
	}
	var sources, targets []*member
	if p.Source != nil {
		sources = filter(r.named(p.Source.Name), func(m *member) bool { return m.now.IsSelected(&p.Source.Gvk) })
	}
	for _, source := range sources {
		content.mix(source.digest)
	}
	copied := p.copies(sources)
	for _, selector := range p.Targets {
		selected, err := r.targetsOf(selector)
		if err != nil {
			return err
		}
		if selector.Options != nil {
			copied.join(selector.Options.Delimiter)
		}
		targets = append(targets, selected...)
	}
	if slices.ContainsFunc(sources, func(m *member) bool { return slices.Contains(targets, m) }) {
		// A change to the source shows in the targets after it, so their order counts too.
		tie(targets...)
		for _, m := range targets {
			content.mix(m.digest)
		}
	}
	for _, m := range t.orIdle(p.layer, targets) {
		m.take(part{entry: p.entry}, content)
		m.needs = append(m.needs, sources...)
		m.add(copied.values...)
		m.join(copied.joiners)
		m.unbounded, m.moved = m.unbounded || copied.unbounded, true
	}
	return nil
}

// structureMarks are in any YAML or JSON that a replacement has rewritten inside a string, and in any image with a tag.
const structureMarks = ":@[{ "

// copies covers the values that a replacement could take from its sources.
func (p replacement) copies(sources []*member) reach {
	copied, own := reach{joiners: structureMarks}, &values{}
	if p.SourceValue != nil {
		own.Words = []string{*p.SourceValue}
	}
	for _, source := range sources {
		copied.add(source.values...)
		copied.join(source.joiners)
		copied.unbounded = copied.unbounded || source.unbounded || source.respelled
		for _, had := range source.ids {
			own.Words = append(own.Words, had.name, had.namespace)
		}
		if p.Source.Options == nil || p.Source.Options.Delimiter == "" {
			continue
		}
		copied.unbounded = copied.unbounded || source.joiners != "" || slices.ContainsFunc(source.values, func(v *values) bool { return v.Partial })
		for word := range source.words {
			own.Words = append(own.Words, strings.Split(word, p.Source.Options.Delimiter)...)
		}
	}
	copied.add(own)
	return copied
}

// targetsOf returns those whose kinds and names a selector matches. The rest of it is left to kustomize.
func (r *roster) targetsOf(selector *types.TargetSelector) ([]*member, error) {
	if selector == nil || selector.Select == nil || slices.Contains(selector.Reject, nil) {
		return nil, errReplacement
	}
	// Kustomize parses these for each object, so a group with none would hide a mistake.
	for _, s := range append(slices.Clone(selector.Reject), selector.Select) {
		for _, labels := range []string{s.LabelSelector, s.AnnotationSelector} {
			if _, err := yaml.NewMapRNode(nil).MatchesLabelSelector(labels); err != nil {
				return nil, err
			}
		}
	}
	pattern, err := types.NewSelectorRegex(selector.Select)
	if err != nil {
		return nil, err
	}
	selected := filter(r.mayMatch(selector.Select.Name), func(m *member) bool {
		return pattern.MatchGvk(m.now.Gvk) && slices.ContainsFunc(m.ids, func(had id) bool { return pattern.MatchName(had.name) })
	})
	if selected != nil && (len(selector.FieldPaths) == 0 || slices.ContainsFunc(selector.FieldPaths, mayReplaceID)) {
		return nil, errRenames
	}
	return selected, nil
}

// mayReplaceID is true as well of a path to all the annotations, among which kustomize keeps former ids.
func mayReplaceID(fieldPath string) bool {
	path := utils.SmarterPathSplitter(fieldPath, ".")
	if slices.ContainsFunc(path, func(step string) bool { return step == "" || step != strings.TrimSpace(step) }) || isIDPath(path) {
		return true
	}
	return path[0] == yaml.MetadataField && path[1] == yaml.AnnotationsField && len(path) == 2
}
