package files

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// sparseError refuses what a sparse checkout leaves out, which would otherwise look deleted.
type sparseError struct{ name, folder string }

func (e sparseError) Error() string {
	return fmt.Sprintf("%s is in the repository, but not in this sparse checkout; run `git sparse-checkout add %s`", e.name, e.folder)
}

// leftOut is a file or folder that a sparse checkout lacks, as an entry of a folder that it has.
type leftOut struct {
	name  string
	isDir bool
}

func (l leftOut) Name() string { return path.Base(l.name) }
func (l leftOut) IsDir() bool  { return l.isDir }

func (l leftOut) Type() fs.FileMode {
	if l.isDir {
		return fs.ModeDir
	}
	return 0
}

func (l leftOut) Info() (fs.FileInfo, error) { return nil, l.refusal() }

func (l leftOut) refusal() error {
	if l.isDir || path.Dir(l.name) == "." {
		return sparseError{l.name, l.name}
	}
	return sparseError{l.name, path.Dir(l.name)}
}

// findLeftOut lists what a sparse checkout lacks, by the folder that it would be in.
func (t *Tree) findLeftOut() map[string][]leftOut {
	if around := t.clone(); around == nil || !around.Sparse() {
		return nil
	}
	missing, seen := map[string][]leftOut{}, map[string]bool{".": true, "/": true}
	for _, entry := range t.tracked() {
		isDir := entry.Mode == filemode.Dir || entry.Mode == filemode.Submodule
		for name := entry.Name; entry.SkipWorktree && !seen[name]; name, isDir = path.Dir(name), true {
			seen[name] = true
			if _, err := t.root.Lstat(name); err != nil {
				missing[path.Dir(name)] = append(missing[path.Dir(name)], leftOut{name, isDir})
			}
		}
	}
	return missing
}

// checkLeftOut refuses a name that does not exist, if a sparse checkout is the reason.
func (t *Tree) checkLeftOut(name string) error {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		for _, missing := range t.leftOut()[path.Dir(name)] {
			if missing.name == name {
				return missing.refusal()
			}
		}
	}
	return nil
}

// withLeftOut completes a folder's entries, so that a build fails if it wants a missing one, and only then.
func (t *Tree) withLeftOut(dir string, entries []fs.DirEntry) []fs.DirEntry {
	if len(t.leftOut()) == 0 {
		return entries
	}
	actual, _ := t.evalLinks(dir)
	for _, missing := range t.leftOut()[actual] {
		entries = append(entries, missing)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}
