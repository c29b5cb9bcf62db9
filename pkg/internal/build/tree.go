package build

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/exclave-dev/exclave/pkg/internal/document"
	"github.com/exclave-dev/exclave/pkg/internal/spelling"
)

var (
	errOutside    = errors.New("leads outside the repository; keep what it needs inside, and make symbolic links relative")
	errFileSize   = errors.New("is larger than the limit of 64 MiB a file; split it")
	errNotRegular = errors.New("is not an ordinary file")
)

// tree is a checkout's files. Nothing outside it can be read through it, by a
// path or by a symbolic link. Names are clean, with slashes, from its root.
type tree struct {
	dir  string
	root *os.Root
}

func openTree(dir string) (*tree, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &tree{dir: dir, root: root}, err
}

func (t *tree) close() { _ = t.root.Close() }

func (t *tree) Stat(name string) (fs.FileInfo, error) {
	info, err := t.root.Stat(name)
	return info, tidy(name, err)
}

func (t *tree) ReadDir(name string) ([]fs.DirEntry, error) {
	if info, err := t.Stat(name); err == nil && !info.IsDir() {
		return nil, tidy(name, syscall.ENOTDIR) // opening a named pipe would wait for ever
	}
	entries, err := fs.ReadDir(t.root.FS(), name)
	return entries, tidy(name, err)
}

func (t *tree) ReadFile(name string) ([]byte, error) {
	file, err := t.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, tidy(name, err)
	}
	defer func() { _ = file.Close() }()
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, tidy(name, err)
	case !info.Mode().IsRegular():
		return nil, tidy(name, errNotRegular)
	case info.Size() > document.MaxFileSize:
		return nil, tidy(name, errFileSize)
	default:
		data := make([]byte, info.Size())
		_, err := io.ReadFull(file, data)
		return data, tidy(name, err)
	}
}

// resolve returns a name with its symbolic links followed.
func (t *tree) resolve(name string) (string, error) {
	if _, err := t.Stat(name); err != nil {
		return "", err
	}
	actual, err := filepath.EvalSymlinks(filepath.Join(t.dir, name))
	if err != nil {
		return "", tidy(name, err)
	}
	actual, err = filepath.Rel(t.dir, actual)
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
		err = errOutside
	}
	return &fs.PathError{Op: "open", Path: name, Err: err}
}

// explain words an error of the tree's for the user.
func (t *tree) explain(name string, err error) error {
	for _, known := range []error{errOutside, errFileSize, errNotRegular} {
		if errors.Is(err, known) {
			return fmt.Errorf("%s %w", name, known)
		}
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
