package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/source/clone"
)

// store holds Git objects: a fetched pack, or a local repository.
type store interface {
	object(id plumbing.Hash) (plumbing.EncodedObject, error)
	size(id plumbing.Hash) (int64, error)
}

// extract writes one folder of a commit to a temporary one, once it is known to
// be within the limits. It shares the unchanged files of an earlier checkout, if there is one.
func extract(ctx context.Context, objects store, revision Revision, folder string, earlier *Checkout) (*Checkout, error) {
	id, err := findFolder(objects, revision.Commit, folder)
	if err != nil {
		return nil, err
	}
	trees := &treeReader{objects: objects, known: map[plumbing.Hash]*tree{}, notFetched: map[plumbing.Hash]string{}}
	top, err := trees.read(ctx, id, ".")
	if err != nil {
		return nil, err
	}
	temporary, err := newScratch()
	if err != nil {
		return nil, err
	}
	checkout := &Checkout{Dir: temporary.dir, Revision: revision, objects: readSigned(objects, revision.Commit), scratch: temporary, top: top}
	var before written
	if earlier != nil {
		earlier.mu.Lock()
		defer earlier.mu.Unlock()
		before = written{earlier.top, earlier.Dir}
	}
	if err := trees.write(ctx, written{top, checkout.Dir}, before); err != nil {
		return nil, errors.Join(err, checkout.Close())
	}
	return checkout, nil
}

func findFolder(objects store, commitID, folder string) (plumbing.Hash, error) {
	encoded, err := objects.object(plumbing.NewHash(commitID))
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return plumbing.ZeroHash, fmt.Errorf("no branch or tag holds the commit %s", commitID)
	} else if err != nil {
		return plumbing.ZeroHash, err
	}
	var commit object.Commit
	if err := commit.Decode(encoded); err != nil {
		return plumbing.ZeroHash, fmt.Errorf("%s is not a commit: %w", commitID, err)
	}
	id := commit.TreeHash
	if folder == "." {
		return id, nil
	}
	for name := range strings.SplitSeq(folder, "/") {
		entries, err := readEntries(objects, id)
		if err != nil {
			return id, err
		}
		i := slices.IndexFunc(entries, func(e object.TreeEntry) bool { return e.Name == name && e.Mode == filemode.Dir })
		if i < 0 {
			return id, fmt.Errorf("%s at %.12s: %w", folder, commitID, ErrNoFolder)
		}
		id = entries[i].Hash
	}
	return id, nil
}

func readEntries(objects store, id plumbing.Hash) ([]object.TreeEntry, error) {
	encoded, err := objects.object(id)
	if err != nil {
		return nil, err
	}
	var decoded object.Tree
	err = decoded.Decode(encoded)
	return decoded.Entries, err
}

// tree is a folder, with the totals of all that is under it.
type tree struct {
	entries      []object.TreeEntry
	folders      map[string]*tree
	bytes, count int64
	// attributes identifies its .gitattributes. unversioned is true if more than that decides how its files read.
	attributes  string
	unversioned bool
}

// treeReader reads each tree once, so a few trees that repeat into billions of
// files are refused at once.
type treeReader struct {
	objects store
	known   map[plumbing.Hash]*tree
	largest largestFile
	// notFetched holds the command that fetches each file that a partial clone lacks.
	notFetched map[plumbing.Hash]string
}

func (r *treeReader) read(ctx context.Context, id plumbing.Hash, dir string) (*tree, error) {
	if t, ok := r.known[id]; ok {
		return t, nil
	}
	if len(dir) > 4096 {
		return nil, fmt.Errorf("%w: %.60s... is nested too deep", ErrTooLarge, dir)
	}
	entries, err := readEntries(r.objects, id)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	t := &tree{entries: entries, folders: map[string]*tree{}, count: int64(len(entries))}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		t.noteGitFile(entry)
		switch {
		case !filepath.IsLocal(entry.Name) || entry.Name == "." || filepath.Base(entry.Name) != entry.Name:
			return nil, fmt.Errorf("%s holds an entry named %q, which is no file name", dir, entry.Name)
		case entry.Mode == filemode.Dir:
			sub, err := r.read(ctx, entry.Hash, name)
			if err != nil {
				return nil, err
			}
			t.folders[entry.Name] = sub
			t.bytes, t.count = t.bytes+sub.bytes, t.count+sub.count
		case entry.Mode != filemode.Submodule:
			size, err := r.objects.size(entry.Hash)
			if missing, ok := errors.AsType[notFetchedError](err); ok && entry.Mode != filemode.Symlink {
				r.notFetched[entry.Hash], t.unversioned = missing.command, true
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			r.largest.see(name, size)
			t.bytes += size
		}
		if t.bytes > MaxCheckoutSize {
			return nil, errCheckoutSize(r.largest.String())
		}
		if t.count > maxEntries {
			return nil, errEntries()
		}
	}
	r.known[id] = t
	return t, ctx.Err()
}

// written is a tree and its place on disk. The tree is nil where there is none.
type written struct {
	*tree
	dir string
}

// write makes every entry anew and fails if its name is taken, so nothing is
// ever written through a symbolic link.
func (r *treeReader) write(ctx context.Context, now, before written) error {
	had, hadFolders := map[object.TreeEntry]bool{}, map[string]*tree{}
	if before.tree != nil {
		hadFolders = before.folders
		for _, entry := range before.entries {
			had[entry] = entry.Mode != filemode.Symlink
		}
	}
	for _, entry := range now.entries {
		name, old := filepath.Join(now.dir, entry.Name), filepath.Join(before.dir, entry.Name)
		var err error
		switch {
		case entry.Mode == filemode.Submodule:
			// As in a work tree, a file named .git tells it from an empty folder.
			if err = os.Mkdir(name, 0o700); err == nil {
				err = os.WriteFile(filepath.Join(name, ".git"), []byte(clone.Submodule+entry.Hash.String()), 0o600)
			}
		case entry.Mode == filemode.Dir:
			if err = os.Mkdir(name, 0o700); err == nil {
				err = r.write(ctx, written{r.known[entry.Hash], name}, written{hadFolders[entry.Name], old})
			}
		case !had[entry] || os.Link(old, name) != nil: // A link costs a fraction of a new file.
			err = r.writeFile(entry, name)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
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
