package split

import (
	"fmt"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Tree is a kustomization with all that it lists.
type Tree struct {
	disk     *disk
	dir      string
	provider *provider.DepProvider
	top      *layer
	// unread says why the reading stopped short, which leaves the rest to a whole build.
	unread error
	// size counts documents and generators.
	size    int
	entries int
	custom  customFields
	// groupSize is how many objects a run of kustomize is given, beside those that they need.
	groupSize int
}

// usualGroupSize balances what a run costs to start against the square of its size.
const usualGroupSize = 32

// layer is one use of a kustomization. A base that two overlays list is two layers.
type layer struct {
	types.Kustomization
	file file
	root filesys.ConfirmedDir
	// listed is its place in the kustomization above, and is nil for the top.
	listed *entry
	// path says how each folder is listed, from the top down.
	path string

	resources      []resource
	configurations []file
	generators     []generator
	components     []*layer
	// patches has patchesStrategicMerge and patches, and laterPatches has patchesJson6902.
	patches, laterPatches []patch
	replacements          []replacement
	transformers          []file
	// inserted holds the values that transformers write.
	inserted []string
	// configured is true if it, or a layer under it, has configurations.
	configured bool
}

// entry is an item of one of a kustomization's lists, which a group may do without.
type entry struct {
	layer *layer
	order int
	addTo func(*types.Kustomization)
	files []file
}

// resource is a base, or else a file.
type resource struct {
	base      *layer
	documents []part
}

// Read reads each file that kustomize would, in the same order, so fs sees what it would in a whole build.
func Read(fs filesys.FileSystem, dir string) *Tree {
	t := &Tree{disk: newDisk(fs), dir: dir, provider: provider.NewDepProvider(), groupSize: usualGroupSize}
	t.unread = withoutPanic(func() error {
		root, err := filesys.ConfirmDir(t.disk, dir)
		if err != nil {
			return err
		}
		t.top = &layer{root: root, path: dir}
		return t.read(t.top)
	})
	return t
}

// Size is about how many objects it has read.
func (t *Tree) Size() int { return t.size }

func (t *Tree) read(l *layer) error {
	if err := t.readKustomization(l); err != nil {
		return err
	}
	for _, read := range []func(*layer) error{
		t.readResources, t.readConfigurations, t.readGenerators, t.readComponents, t.readPatches, t.readReplacements, t.readTransformers,
	} {
		if err := read(l); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) readKustomization(l *layer) error {
	found := 0
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if read, err := t.load(l, name); err == nil {
			l.file, found = read, found+1
		}
	}
	if found != 1 {
		return fmt.Errorf("%s has %d kustomizations", l.root, found)
	}
	if err := l.Unmarshal(l.file.data); err != nil {
		return err
	}
	l.FixKustomization()
	switch {
	case l.OpenAPI != nil || l.Crds != nil:
		return Reason("it has openapi or crds")
	case l.Generators != nil || l.Validators != nil || l.HelmCharts != nil:
		return Reason("it has generators, validators or helmCharts")
	case l.BuildMetadata != nil && l.listed == nil:
		return Reason("it has buildMetadata")
	}
	return l.CheckEmpty()
}

func (t *Tree) readResources(l *layer) error {
	for _, written := range l.Resources {
		listed := t.newEntry(l, func(k *types.Kustomization) { k.Resources = append(k.Resources, written) })
		read, err := t.load(l, written)
		if err != nil {
			base, err := t.readFolder(listed, "resources", written)
			if err != nil {
				return err
			}
			l.resources = append(l.resources, resource{base: base})
			continue
		}
		listed.files = []file{read}
		documents, err := documentsOf(listed, read.data)
		if err != nil {
			return err
		}
		l.resources, t.size = append(l.resources, resource{documents: documents}), t.size+len(documents)
	}
	return nil
}

func (t *Tree) readComponents(l *layer) error {
	for _, written := range l.Components {
		component, err := t.readFolder(t.newEntry(l, func(k *types.Kustomization) { k.Components = append(k.Components, written) }), "components", written)
		if err != nil {
			return err
		}
		l.components = append(l.components, component)
	}
	return nil
}

func (t *Tree) readFolder(listed *entry, list, written string) (*layer, error) {
	if !isLocal(written) {
		return nil, errNotLocal
	}
	parent := listed.layer
	root, err := filesys.ConfirmDir(t.disk, parent.root.Join(written))
	if err != nil {
		return nil, err
	}
	for above := parent; above != nil; above = above.parent() {
		if above.root.HasPrefix(root) {
			return nil, fmt.Errorf("%s holds a kustomization that lists it", root)
		}
	}
	l := &layer{root: root, listed: listed, path: parent.path + "\x00" + list + ":" + written}
	err = t.read(l)
	parent.configured = parent.configured || l.configured
	return l, err
}

func (l *layer) parent() *layer {
	if l.listed == nil {
		return nil
	}
	return l.listed.layer
}

func (t *Tree) newEntry(l *layer, addTo func(*types.Kustomization)) *entry {
	t.entries++
	return &entry{layer: l, order: t.entries, addTo: addTo}
}

const errNotLocal = Reason("it names a URL or an absolute path")

func isLocal(written string) bool {
	return written != "" && !filepath.IsAbs(written) && !strings.Contains(written, "://")
}

func (t *Tree) load(l *layer, written string) (file, error) {
	if !isLocal(written) {
		return file{}, errNotLocal
	}
	return t.disk.read(l.root.Join(written))
}
