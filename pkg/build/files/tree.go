// Package files reads a checkout and nothing outside it, and records what a build
// asked, so that the build can be reused for as long as the answers hold.
package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/source/clone"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

// The reasons for refusing a file, each worded to follow its name.
var (
	ErrOutside    = errors.New("leads outside the repository; keep what it needs inside, and make symbolic links relative")
	ErrFileSize   = errors.New("is larger than the limit of 64 MiB a file; split it")
	ErrLFS        = errors.New("is stored in Git LFS, which Exclave does not fetch; take it out of .gitattributes, and commit it again after `git add --renormalize`")
	errGitFolder  = errors.New("is Git's own, and so outside the repository's files; a build does not read it")
	errNotRegular = errors.New("is not an ordinary file")
)

// Tree is a checkout's files. Nothing outside it can be read through it, by a
// path or by a symbolic link. Names are clean, with slashes, from its root.
type Tree struct {
	Dir string
	// Version, if it is set, gives a text that is the same in two trees only if an ordinary file reads the same in both, or "".
	Version func(name string) string
	root    *os.Root
	// folders maps each folder that has been resolved to its real name.
	folders sync.Map
	// submodules and lfsRules keep what has been found out about each folder.
	submodules, lfsRules sync.Map
	// What Git knows of a work tree is read only when it is needed. clone gives nil for any other folder.
	clone   func() *clone.Clone
	tracked func() []*index.Entry
	leftOut func() map[string][]leftOut
}

// NotFetchedError is about a file that a partial clone lacks. That is no mistake
// in the repository: the build could not be done.
type NotFetchedError struct{ name, command string }

func (e NotFetchedError) Error() string {
	return fmt.Sprintf("this partial clone has not fetched %s; run %s", e.name, e.command)
}

// Open opens the checkout at dir.
func Open(dir string) (*Tree, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	t := &Tree{Dir: dir, root: root}
	t.clone = sync.OnceValue(func() *clone.Clone {
		around, _ := clone.Find(dir)
		return around
	})
	t.tracked = sync.OnceValue(func() []*index.Entry {
		if t.clone() == nil {
			return nil
		}
		return t.clone().Tracked()
	})
	t.leftOut = sync.OnceValue(t.findLeftOut)
	return t, nil
}

// Close lets go of the folder.
func (t *Tree) Close() { _ = t.root.Close() }

func (t *Tree) Stat(name string) (fs.FileInfo, error) { return t.stat(name, t.root.Stat) }

func (t *Tree) stat(name string, stat func(string) (fs.FileInfo, error)) (fs.FileInfo, error) {
	info, err := stat(name)
	if inGitFolder(name + "/") {
		return info, tidy(name, err)
	}
	refusal := t.checkFolder(path.Dir(name))
	switch {
	case refusal != nil:
	case errors.Is(err, fs.ErrNotExist):
		refusal = t.checkMissing(name)
	case err == nil && info.IsDir():
		refusal = t.checkFolder(name)
	}
	if refusal != nil {
		return nil, tidy(name, refusal)
	}
	return info, tidy(name, err)
}

// checkMissing says why a name, or what the links in it lead to, is not there, unless it is just not.
func (t *Tree) checkMissing(name string) error {
	for range mostLinks {
		next := t.followFirstLink(name)
		if next == name {
			break
		}
		name = next
	}
	return cmp.Or(t.checkFolder(path.Dir(name)), t.checkLeftOut(name))
}

func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	if info, err := t.Stat(name); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, tidy(name, syscall.ENOTDIR) // opening a named pipe would wait for ever
	}
	entries, err := fs.ReadDir(t.root.FS(), name)
	return t.withLeftOut(name, entries), tidy(name, err)
}

// ReadFile reads an ordinary file that is within the limit, and that a fetch of the repository would bring.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	actual, err := t.Resolve(name)
	if err != nil {
		return nil, err
	}
	if inGitFolder(actual) {
		return nil, tidy(name, errGitFolder)
	}
	if err := t.checkFolder(path.Dir(actual)); err != nil {
		return nil, tidy(name, err)
	}
	if t.inLFS(actual) {
		return nil, tidy(name, ErrLFS)
	}
	data, err := t.read(name)
	if command, missing := bytes.CutPrefix(data, []byte(clone.NotFetched)); missing && len(command) < 256 {
		return nil, tidy(name, NotFetchedError{name, string(command)})
	}
	if len(data) < 1024 && lfsPointer.Match(data) {
		return nil, tidy(name, ErrLFS)
	}
	return data, tidy(name, err)
}

// inGitFolder matters because in CI a clone's .git holds a token, and a clone may lie at any depth.
func inGitFolder(name string) bool { return strings.Contains("/"+strings.ToLower(name), "/.git/") }

func (t *Tree) read(name string) ([]byte, error) {
	file, err := t.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errNotRegular
	case info.Size() > document.MaxFileSize:
		return nil, ErrFileSize
	default:
		data := make([]byte, info.Size())
		_, err := io.ReadFull(file, data)
		return data, err
	}
}

// Resolve returns a name with its symbolic links followed.
func (t *Tree) Resolve(name string) (string, error) {
	if info, err := t.root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return t.followLinks(name)
	}
	// Each commit checks every file, and most share a few folders.
	folder, known := t.folders.Load(path.Dir(name))
	if !known {
		actual, err := t.followLinks(path.Dir(name))
		if err != nil {
			return "", err
		}
		folder, _ = t.folders.LoadOrStore(path.Dir(name), actual)
	}
	return path.Join(folder.(string), path.Base(name)), nil
}

func (t *Tree) followLinks(name string) (string, error) {
	if _, err := t.Stat(name); err != nil {
		return "", err
	}
	return t.evalLinks(name)
}

func (t *Tree) evalLinks(name string) (string, error) {
	actual, err := filepath.EvalSymlinks(filepath.Join(t.Dir, name))
	if err != nil {
		return "", tidy(name, err)
	}
	actual, err = filepath.Rel(t.Dir, actual)
	return filepath.ToSlash(actual), err
}

// tidy makes an error the same wherever the checkout is.
func tidy(name string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if strings.Contains(err.Error(), "escapes from parent") { // os does not export this error
		err = ErrOutside
	}
	return &fs.PathError{Op: "open", Path: name, Err: err}
}

// Explain words an error of the tree's for the user.
func (t *Tree) Explain(name string, err error) error {
	for _, known := range []error{ErrOutside, ErrFileSize, ErrLFS, errGitFolder, errNotRegular} {
		if errors.Is(err, known) {
			return fmt.Errorf("%s %w", name, known)
		}
	}
	switch cause := errors.Unwrap(err); cause.(type) { //nolint:errorlint // tidy wraps once.
	case submoduleError, sparseError, NotFetchedError:
		return cause
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if target, err := t.root.Readlink(name); err == nil {
		return fmt.Errorf("%s is a symbolic link to %s, which does not exist", name, target)
	}
	var siblings []string
	entries, _ := t.ReadDir(path.Dir(name))
	for _, entry := range entries {
		siblings = append(siblings, entry.Name())
	}
	return fmt.Errorf("%s does not exist in the repository%s", name, cmp.Or(spelling.Hint(path.Base(name), siblings), "; add it, or correct the path"))
}
