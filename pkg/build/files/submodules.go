package files

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// submoduleError refuses a submodule and all in it. Read as an empty folder, its objects would be pruned.
type submoduleError struct{ dir string }

func (e submoduleError) Error() string {
	return fmt.Sprintf("%s is a Git submodule, which Exclave does not fetch; commit its files to this repository (`git subtree add` does that)", e.dir)
}

// checkFolder refuses a folder that is a submodule, or is in one. It does so
// even if the submodule is checked out, as the reconciler will not have it.
func (t *Tree) checkFolder(dir string) error {
	if dir == "." || dir == "/" || inGitFolder(dir+"/") { // ReadFile refuses what is in .git
		return nil
	}
	verdict, known := t.submodules.Load(dir)
	if !known {
		verdict, _ = t.submodules.LoadOrStore(dir, t.findSubmodule(dir))
	}
	err, _ := verdict.(error)
	return err
}

func (t *Tree) findSubmodule(dir string) error {
	if err := t.checkFolder(path.Dir(dir)); err != nil {
		return err
	}
	info, err := t.root.Lstat(dir)
	switch {
	case err != nil:
	case info.Mode()&fs.ModeSymlink != 0:
		if actual, err := t.evalLinks(dir); err == nil && fs.ValidPath(actual) {
			return t.checkFolder(actual)
		}
	case info.IsDir() && t.isSubmodule(dir):
		return submoduleError{dir}
	}
	return nil //nolint:nilerr // What cannot be read is no submodule, and the read that follows says why.
}

var submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*"?(.*?)/?"?\s*$`)

func (t *Tree) isSubmodule(dir string) bool {
	if _, err := t.root.Lstat(path.Join(dir, ".git")); err == nil {
		return true
	}
	// One that was never initialised is an empty folder.
	folder, err := t.root.Open(dir)
	if err != nil {
		return false
	}
	defer func() { _ = folder.Close() }()
	if names, _ := folder.Readdirnames(1); len(names) > 0 {
		return false
	}
	if slices.ContainsFunc(t.tracked(), func(e *index.Entry) bool { return e.Name == dir && e.Mode == filemode.Submodule }) {
		return true
	}
	// An archive of the repository has no index.
	listed, _ := t.read(".gitmodules")
	return slices.ContainsFunc(submodulePath.FindAllSubmatch(listed, -1), func(match [][]byte) bool {
		return strings.TrimPrefix(string(match[1]), "./") == dir
	})
}
