package source

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/source/clone"
)

// written is a tree and its place on disk. The tree is nil where there is none.
type written struct {
	*tree
	dir string
}

// write makes a folder hold a tree, in place of the one that it held, if any. It makes each
// entry anew and fails if its name is taken, so nothing is ever written through a link.
func (r *treeReader) write(ctx context.Context, now written, held *tree, before written) error {
	kept, err := removeChanged(now, held)
	if err != nil {
		return err
	}
	had := before.byName()
	for _, entry := range now.entries {
		name, old := filepath.Join(now.dir, entry.Name), filepath.Join(before.dir, entry.Name)
		switch {
		case entry.Mode == filemode.Dir && kept[entry]:
			err = r.write(ctx, written{r.known[entry.Hash], name}, held.folder(entry.Name), written{before.folder(entry.Name), old})
		case kept[entry]:
		case entry.Mode == filemode.Submodule:
			// As in a work tree, a file named .git tells it from an empty folder.
			if err = os.Mkdir(name, 0o700); err == nil {
				err = os.WriteFile(filepath.Join(name, ".git"), []byte(clone.Submodule+entry.Hash.String()), 0o600)
			}
		case entry.Mode == filemode.Dir:
			if err = os.Mkdir(name, 0o700); err == nil {
				err = r.write(ctx, written{r.known[entry.Hash], name}, nil, written{before.folder(entry.Name), old})
			}
		case had[entry.Name] != entry || entry.Mode == filemode.Symlink || os.Link(old, name) != nil: // A link costs a fraction of a new file.
			err = r.writeFile(entry, name)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// removeChanged leaves in a folder only the files that are the same as in the tree that it held, and the folders that
// still are folders. It returns their entries. It goes by what is really there, since temporary files do get cleaned away.
func removeChanged(now written, held *tree) (kept map[object.TreeEntry]bool, _ error) {
	if held == nil {
		return nil, nil
	}
	present, err := os.ReadDir(now.dir)
	if err != nil {
		return nil, err
	}
	kept = make(map[object.TreeEntry]bool, len(present))
	was, is := held.byName(), now.byName()
	for _, file := range present {
		old, entry := was[file.Name()], is[file.Name()]
		if isOrdinary(entry) && entry == old && file.Type().IsRegular() || entry.Mode == filemode.Dir && old.Mode == filemode.Dir && file.IsDir() {
			kept[entry] = true
		} else if err := os.RemoveAll(filepath.Join(now.dir, file.Name())); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

func (t *tree) byName() map[string]object.TreeEntry {
	if t == nil {
		return nil
	}
	entries := make(map[string]object.TreeEntry, len(t.entries))
	for _, entry := range t.entries {
		entries[entry.Name] = entry
	}
	return entries
}

func (t *tree) folder(name string) *tree {
	if t == nil {
		return nil
	}
	return t.folders[name]
}

// writeFile writes a stand-in for a file that is too large, or was not fetched.
// A build that reads it fails with its name, and no other build minds.
func (r *treeReader) writeFile(entry object.TreeEntry, name string) error {
	if command, missing := r.notFetched[entry.Hash]; missing {
		return create(name, func(file *os.File) error {
			_, err := file.WriteString(clone.NotFetched + command)
			return err
		})
	}
	size, err := r.objects.size(entry.Hash)
	if err != nil {
		return err
	}
	if size > document.MaxFileSize {
		return create(name, func(file *os.File) error { return file.Truncate(document.MaxFileSize + 1) }) // a hole takes no room
	}
	blob, err := r.objects.object(entry.Hash)
	if err != nil {
		return err
	}
	content, err := blob.Reader()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	if entry.Mode == filemode.Symlink {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return os.Symlink(string(target), name)
	}
	return create(name, func(file *os.File) error {
		// Hiding ReadFrom spares a 32 KiB buffer for each small file.
		_, err := io.CopyBuffer(struct{ io.Writer }{file}, content, make([]byte, min(size+1, 64<<10)))
		return err
	})
}

func create(name string, fill func(*os.File) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}
