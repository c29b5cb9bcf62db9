package split

import (
	"encoding/json"
	"errors"
	"regexp"

	"sigs.k8s.io/kustomize/api/ifc"
	"sigs.k8s.io/kustomize/api/kv"
	kresource "sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
)

// generator is an entry of configMapGenerator or secretGenerator, with what it makes.
type generator struct {
	*entry
	made    *kresource.Resource
	content digest
}

func (t *Tree) readGenerators(l *layer) error {
	factory := t.provider.GetResourceFactory()
	for _, args := range l.ConfigMapGenerator {
		args.Options = types.MergeGlobalOptionsIntoLocal(args.Options, l.GeneratorOptions)
		listed := t.newEntry(l, func(k *types.Kustomization) { k.ConfigMapGenerator = append(k.ConfigMapGenerator, args) })
		if err := t.readGenerator(listed, func(from ifc.KvLoader) (*kresource.Resource, error) { return factory.MakeConfigMap(from, &args) }); err != nil {
			return err
		}
	}
	for _, args := range l.SecretGenerator {
		args.Options = types.MergeGlobalOptionsIntoLocal(args.Options, l.GeneratorOptions)
		listed := t.newEntry(l, func(k *types.Kustomization) { k.SecretGenerator = append(k.SecretGenerator, args) })
		if err := t.readGenerator(listed, func(from ifc.KvLoader) (*kresource.Resource, error) { return factory.MakeSecret(from, &args) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) readGenerator(listed *entry, generate func(ifc.KvLoader) (*kresource.Resource, error)) error {
	made, err := generate(kv.NewLoader(generatorFiles{t, listed}, t.provider.GetFieldValidator()))
	if err != nil {
		return err
	}
	content, err := listed.digest()
	listed.layer.generators, t.size = append(listed.layer.generators, generator{listed, made, content}), t.size+1
	return err
}

// digest covers the entry as it is written, and its files.
func (e *entry) digest() (digest, error) {
	var alone types.Kustomization
	e.addTo(&alone)
	written, err := json.Marshal(alone)
	if isInternal(string(written)) {
		return digest{}, errInternal
	}
	return digestOf(written, digestOfFiles(e.files)), err
}

// generatorFiles is the loader that notes which files a generator reads.
type generatorFiles struct {
	tree   *Tree
	listed *entry
}

func (g generatorFiles) Load(written string) ([]byte, error) {
	read, err := g.tree.load(g.listed.layer, written)
	g.listed.files = append(g.listed.files, read)
	return read.data, err
}

func (g generatorFiles) Root() string                 { return g.listed.layer.root.String() }
func (generatorFiles) Repo() string                   { return "" }
func (generatorFiles) New(string) (ifc.Loader, error) { return nil, errors.ErrUnsupported }
func (generatorFiles) Cleanup() error                 { return nil }

func (t *tracer) generate(g generator, r *roster) error {
	made := g.made.DeepCopy()
	made.RemoveBuildAnnotations()
	o, err := outlineOf(made)
	if err != nil {
		return err
	}
	found := r.thatHad(idOf(o.resID()))
	switch behavior := g.made.Behavior(); {
	case behavior != types.BehaviorMerge && behavior != types.BehaviorReplace:
		m := t.newMember(&o, r)
		m.mayBeHashed = g.made.NeedHashSuffix()
		tie(append(found, m)...)
		found = []*member{m}
	case len(found) > 1:
		return Reason("a generator may merge into either of two objects")
	}
	for _, m := range t.orIdle(g.layer, found) {
		m.add(&o.Values)
		m.take(part{entry: g.entry}, g.content)
		m.respelled = o.Kind == "Secret" && len(m.parts) > 1
	}
	return nil
}

// hashSuffix is what a generator adds to a name.
var hashSuffix = regexp.MustCompile(`^-[2456789bcdfghkmt]{10}$`)

// withoutHash returns the name as it was before a generator's hash, or "" if it cannot have one.
func withoutHash(name string) string {
	if at := len(name) - len("-0123456789"); at > 0 && name[at] == '-' && hashSuffix.MatchString(name[at:]) {
		return name[:at]
	}
	return ""
}
