package split

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// tracer follows every object through a tree, in the order of kustomize's steps.
type tracer struct {
	*Tree
	memo *Memo

	members []*member
	// varSources are in every group.
	varSources []*member
	// idle holds, by layer, the member that stands for its entries that concern no object.
	idle map[*layer]*member
}

// trace adds a layer's objects to a roster, and takes all of them through its transformers.
func (t *tracer) trace(l *layer, r *roster) error {
	if err := t.gather(l, r); err != nil {
		return err
	}
	for _, component := range l.components {
		if err := t.trace(component, r); err != nil {
			return err
		}
	}
	if err := t.applySettings(l, r); err != nil {
		return err
	}
	if err := t.applyPatches(l.patches, r); err != nil {
		return err
	}
	r.applyNames(l)
	if err := t.applyPatches(l.laterPatches, r); err != nil {
		return err
	}
	t.applyReplicas(l, r)
	t.applyImages(l, r)
	for _, replacement := range l.replacements {
		if err := t.applyReplacement(replacement, r); err != nil {
			return err
		}
	}
	return t.findVars(l, r)
}

// gather adds a layer's resources and what it generates.
func (t *tracer) gather(l *layer, r *roster) error {
	for _, listed := range l.resources {
		if listed.base != nil {
			var base roster
			if err := t.trace(listed.base, &base); err != nil {
				return err
			}
			r.members = append(r.members, base.members...)
		}
		for _, document := range listed.documents {
			found, content, err := t.outlinesOf(document)
			if err != nil {
				return err
			}
			for i := range found {
				t.newMember(&found[i], r).take(document, content)
			}
			tie(r.members[len(r.members)-len(found):]...) // The items of a List cannot be left out one by one.
		}
	}
	for _, g := range l.generators {
		if err := t.generate(g, r); err != nil {
			return err
		}
	}
	r.tieTwins()
	return nil
}

func (t *tracer) newMember(o *outline, r *roster) *member {
	m := &member{order: len(t.members), now: o.resID(), fromChart: o.FromChart, mayBeItem: o.MayBeItem, reach: reach{values: []*values{&o.Values}}}
	m.ids = []id{idOf(m.now)}
	if o.FormerNamespace != "" {
		m.ids = append(m.ids, m.id())
		m.ids[0].namespace = o.FormerNamespace
	}
	t.members, r.members = append(t.members, m), append(r.members, m)
	return m
}

// orIdle returns those that an entry concerns. If there are none, it is still shown to kustomize once.
func (t *tracer) orIdle(l *layer, concerned []*member) []*member {
	if len(concerned) > 0 {
		return concerned
	}
	if t.idle[l] == nil {
		t.idle[l] = &member{order: len(t.members), home: l, digest: digestOf([]byte(l.path))}
		t.members = append(t.members, t.idle[l])
	}
	return []*member{t.idle[l]}
}

// settings is the kustomization without the lists that groups get only a part of.
func (l *layer) settings() types.Kustomization {
	k := l.Kustomization
	k.Resources, k.Components, k.ConfigMapGenerator, k.SecretGenerator = nil, nil, nil, nil
	k.Patches, k.Replacements, k.Replicas, k.Images = nil, nil, nil, nil
	k.PatchesStrategicMerge, k.PatchesJson6902 = nil, nil //nolint:staticcheck // Kustomize still reads the deprecated fields.
	if len(l.Images) > 0 {
		// Any entry makes kustomize check and tidy each object's containers, even this one, which matches nothing.
		k.Images = []types.Image{{Name: `[^\s\S]`}}
	}
	if k.MetaData == nil {
		k.MetaData = &types.ObjectMeta{} // Kustomize refuses an empty kustomization.
	}
	return k
}

// applySettings notes what a layer does to all its objects alike.
func (t *tracer) applySettings(l *layer, r *roster) error {
	settings, err := json.Marshal(l.settings())
	if err != nil {
		return err
	}
	if isInternal(string(settings)) {
		return errInternal
	}
	inserted := &values{Words: slices.Concat(l.inserted, []string{l.Namespace}, slices.Collect(maps.Values(l.CommonAnnotations)))}
	inserted.Words = slices.AppendSeq(inserted.Words, maps.Values(l.CommonLabels)) //nolint:staticcheck // Kustomize still reads the deprecated fields.
	for _, labels := range l.Labels {
		if slices.ContainsFunc(labels.FieldSpecs, mayRename) {
			return errRenames
		}
		inserted.Words = slices.AppendSeq(inserted.Words, maps.Values(labels.Pairs))
	}
	content := digestOf([]byte(l.path), settings, digestOfFiles(l.transformers))
	for _, m := range t.orIdle(l, r.members) {
		m.add(inserted)
		m.digest.mix(content)
	}
	return nil
}

const errRenames = Reason("a patch, a replacement or a field spec may change an object's kind, name or namespace")

// applyNames does to ids what namespace, namePrefix and nameSuffix do.
func (r *roster) applyNames(l *layer) {
	if l.Namespace != "" {
		for _, m := range r.members {
			name, namespace := m.now.Name, m.now.Namespace
			if m.now.Kind == types.NamespaceKind && m.now.ApiVersion() == "v1" {
				name = l.Namespace
			}
			if !m.now.IsClusterScoped() {
				namespace = l.Namespace
			}
			if !m.fromChart {
				m.rename(name, namespace)
			}
		}
		r.tieTwins()
	}
	for _, m := range r.members {
		if l.NamePrefix != "" && takesAffixes(m.now.Gvk) {
			m.prefixes = append(m.prefixes, l.NamePrefix)
			m.rename(l.NamePrefix+m.now.Name, m.now.Namespace)
		}
		if l.NameSuffix != "" && takesAffixes(m.now.Gvk) {
			m.suffixes = append(m.suffixes, l.NameSuffix)
			m.rename(m.now.Name+l.NameSuffix, m.now.Namespace)
		}
	}
	r.byName, r.indexed = nil, 0
}

func takesAffixes(kind resid.Gvk) bool {
	return kind.Kind != "CustomResourceDefinition" && kind.Kind != types.NamespaceKind && (kind.Kind != "APIService" || kind.Group != "apiregistration.k8s.io")
}

// applyReplicas keeps each entry beside an object that satisfies it, since one that finds none is an error.
func (t *tracer) applyReplicas(l *layer, r *roster) {
	for _, replicas := range l.Replicas {
		listed := part{entry: t.newEntry(l, func(k *types.Kustomization) { k.Replicas = append(k.Replicas, replicas) })}
		namesakes, content := t.orIdle(l, r.named(replicas.Name)), digestOf(fmt.Append(nil, "replicas", replicas))
		satisfies := slices.IndexFunc(namesakes, func(m *member) bool {
			return !t.custom.replicas && !m.mayBeDeleted && slices.Contains([]string{"Deployment", "ReplicationController", "ReplicaSet", "StatefulSet"}, m.now.Kind)
		})
		if satisfies < 0 {
			tie(namesakes...)
			content.mix(content) // What was built beside one that satisfied it may fail now.
		}
		for _, m := range namesakes {
			m.take(listed, content)
			if satisfies >= 0 {
				m.needs = append(m.needs, namesakes[satisfies])
			}
		}
	}
}

func (t *tracer) findVars(l *layer, r *roster) error {
	for _, v := range l.Vars { //nolint:staticcheck // Kustomize still reads the deprecated fields.
		sources := filter(r.named(v.ObjRef.Name), func(m *member) bool { return m.now.Kind == v.ObjRef.Kind })
		if sources == nil {
			return Reason("a var has no source")
		}
		t.varSources = append(t.varSources, sources...)
	}
	return nil
}
