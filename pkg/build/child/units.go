package child

import (
	"io/fs"
	"path"
	"slices"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
)

// Folders is what FindUnits asks of a checkout.
type Folders interface {
	Stat(name string) (fs.FileInfo, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	Resolve(name string) (string, error)
	Explain(name string, err error) error
}

// FindUnits walks a path. As in Flux, a folder with a kustomization is built as one, and is not looked into further.
func FindUnits(tree Folders, name string) ([]Unit, error) {
	finder := unitFinder{tree: tree, visited: map[string]bool{}}
	err := finder.find(name)
	return finder.units, err
}

type unitFinder struct {
	tree    Folders
	visited map[string]bool
	units   []Unit
}

func (f *unitFinder) find(name string) error {
	info, err := f.tree.Stat(name)
	switch {
	case err != nil:
		return f.tree.Explain(name, err)
	case info.IsDir():
		return f.walk(name)
	default:
		f.units = append(f.units, Unit{Path: name, Kustomize: IsKustomization(name)})
		return nil
	}
}

func (f *unitFinder) walk(dir string) error {
	actual, err := f.tree.Resolve(dir)
	if err != nil {
		return f.tree.Explain(dir, err)
	}
	if f.visited[actual] {
		return nil // symbolic links may lead here twice, or in a circle
	}
	f.visited[actual] = true
	entries, err := f.tree.ReadDir(dir)
	if err != nil {
		return f.tree.Explain(dir, err)
	}
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return IsKustomization(e.Name()) }); i >= 0 {
		return f.find(path.Join(dir, entries[i].Name()))
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		isFolder := entry.IsDir()
		if document.Ignored(name) {
			continue
		}
		if entry.Type()&fs.ModeSymlink != 0 {
			// A link that cannot be followed may have stood for a folder of manifests.
			info, err := f.tree.Stat(name)
			if err != nil {
				return f.tree.Explain(name, err)
			}
			isFolder = info.IsDir()
		}
		if isFolder {
			if err := f.walk(name); err != nil {
				return err
			}
		} else if document.IsData(name) {
			f.units = append(f.units, Unit{Path: name})
		}
	}
	return nil
}
