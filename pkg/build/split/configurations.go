package split

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	k8syaml "sigs.k8s.io/yaml"
)

// customFields says which transformers the configurations give more fields.
type customFields struct{ images, replicas bool }

// configuration is a file of configurations.
type configuration struct {
	NamePrefix, NameSuffix, Namespace, VarReference, Images, Replicas                  []types.FieldSpec
	CommonLabels, Labels, TemplateLabels, VolumeClaimTemplateLabels, CommonAnnotations []types.FieldSpec

	NameReference []struct{ FieldSpecs []types.FieldSpec }
}

func (t *Tree) readConfigurations(l *layer) error {
	for _, written := range l.Configurations {
		read, err := t.load(l, written)
		if err != nil {
			return err
		}
		var c configuration
		if err := k8syaml.Unmarshal(read.data, &c); err != nil {
			return err
		}
		if err := t.checkConfiguration(c); err != nil {
			return err
		}
		l.configurations, l.configured = append(l.configurations, read), true
	}
	return nil
}

func (t *Tree) checkConfiguration(c configuration) error {
	var references []types.FieldSpec
	for _, to := range c.NameReference {
		references = append(references, to.FieldSpecs...)
	}
	// Kustomize sets this field by itself, and ignores a spec for it.
	namespaces := slices.DeleteFunc(c.Namespace, func(spec types.FieldSpec) bool { return spec.Path == types.MetadataNamespacePath })
	// A var changes an id only if that mentions one, which isPlainName rules out.
	writes := slices.Concat(references, namespaces, c.Images, c.Replicas, c.CommonLabels, c.Labels, c.TemplateLabels, c.VolumeClaimTemplateLabels, c.CommonAnnotations)
	if len(c.NamePrefix)+len(c.NameSuffix) > 0 || slices.ContainsFunc(writes, mayRename) {
		return errRenames
	}
	if slices.ContainsFunc(references, func(spec types.FieldSpec) bool {
		return (spec.Kind == "" || spec.Kind == "Secret") && strings.HasPrefix(strings.TrimPrefix(spec.Path, "/"), "data")
	}) {
		return Reason("a configuration takes a Secret's data for a reference")
	}
	t.custom.replicas = t.custom.replicas || len(c.Replicas) > 0
	t.custom.images = t.custom.images || len(c.Images) > 0 || slices.ContainsFunc(references, func(spec types.FieldSpec) bool {
		return strings.Contains(spec.Path+"/", "/image/")
	})
	return nil
}

func mayRename(spec types.FieldSpec) bool {
	return isInternal(spec.Path) || isIDPath(strings.Split(strings.ReplaceAll(strings.TrimPrefix(spec.Path, "/"), "[]", ""), "/"))
}

const errTransformer = Reason("it has a transformer other than for labels or annotations")

// readTransformers accepts those that do to each object what labels and commonAnnotations do.
func (t *Tree) readTransformers(l *layer) error {
	factory := t.provider.GetResourceFactory()
	for _, written := range l.Transformers {
		transformers, err := factory.SliceFromBytes([]byte(written))
		if err != nil {
			read, err := t.load(l, written)
			if err != nil {
				return errTransformer
			}
			if transformers, err = factory.SliceFromBytes(read.data); err != nil {
				return err
			}
			l.transformers = append(l.transformers, read)
		}
		for _, transformer := range transformers {
			if transformer.GetApiVersion() != "builtin" || transformer.GetKind() != "LabelTransformer" && transformer.GetKind() != "AnnotationsTransformer" {
				return errTransformer
			}
			if err := l.noteTransformer(transformer.MustString()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *layer) noteTransformer(text string) error {
	var settings struct {
		Labels, Annotations map[string]string
		FieldSpecs          []types.FieldSpec
	}
	if err := k8syaml.Unmarshal([]byte(text), &settings); err != nil {
		return err
	}
	if slices.ContainsFunc(settings.FieldSpecs, mayRename) {
		return errRenames
	}
	for _, pairs := range []map[string]string{settings.Labels, settings.Annotations} {
		for key, value := range pairs {
			if isInternal(key) {
				return errInternal
			}
			l.inserted = append(l.inserted, value)
		}
	}
	return nil
}

// scaffolding lists the folders of a layer that every group must have along with it. A component transforms all
// that is there. Kustomize merges each base's configurations into its own, and what it keeps depends on their order
// and on whether its defaults, which are all that another base has, came first.
func (l *layer) scaffolding() []*layer {
	var kept []*layer
	hasDefaults := !l.configured
	for _, listed := range l.resources {
		if base := listed.base; base != nil && (base.configured || !hasDefaults) {
			kept, hasDefaults = append(kept, base), hasDefaults || !base.configured
		}
	}
	return append(kept, l.components...)
}

// configurationsDigest covers all that decides which fields the transformers are given.
func (l *layer) configurationsDigest() (sum digest) {
	if !l.configured {
		return sum
	}
	sum = digestOf(fmt.Append(nil, l.path, len(l.components)), digestOfFiles(l.configurations))
	for _, under := range l.scaffolding() {
		sum.mix(under.configurationsDigest())
	}
	return sum
}
