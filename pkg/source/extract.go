package source

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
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
	if earlier == nil {
		earlier = &Checkout{}
	}
	earlier.mu.Lock()
	defer earlier.mu.Unlock()
	into, err := earlier.takeFolder()
	if err != nil {
		return nil, err
	}
	var before written
	if earlier.files != nil {
		before = written{earlier.files.top, earlier.Dir}
	}
	if err := trees.write(ctx, written{top, into.dir}, into.top, before); err != nil {
		return nil, errors.Join(err, into.remove())
	}
	earlier.next = &Checkout{Dir: into.dir, Revision: revision, objects: readSigned(objects, revision.Commit), files: &extracted{into.scratch, top}}
	return earlier.next, nil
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
