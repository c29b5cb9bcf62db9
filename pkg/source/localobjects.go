package source

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// localObjects reads a repository's objects while Git may be repacking them, as it does in the
// background after a fetch. Git writes a new pack before it deletes what that replaces. So a pack is
// kept open, which outlives its name, and what is neither there nor loose is looked for in new packs.
// go-git's own storage lists the packs once, opens them again by name, and misses those of `git maintenance`.
type localObjects struct {
	// dirs holds the repository's own folder of objects, and then those that it borrows from.
	dirs  []string
	packs map[string]*packfile.Packfile
	cache cache.Object
}

func newLocalObjects(dir string) *localObjects {
	return &localObjects{dirs: objectFolders(dir, nil), packs: map[string]*packfile.Packfile{}, cache: cache.NewObjectLRUDefault()}
}

// objectFolders adds dir to those found, with the folders that it borrows from after `git clone --shared` or `--reference`.
func objectFolders(dir string, found []string) []string {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || slices.Contains(found, dir) {
		return found
	}
	found = append(found, dir)
	alternates, _ := os.ReadFile(filepath.Join(dir, "info", "alternates"))
	for line := range strings.Lines(string(alternates)) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case filepath.IsAbs(line):
			found = objectFolders(line, found)
		default:
			found = objectFolders(filepath.Join(dir, line), found)
		}
	}
	return found
}

func (o *localObjects) object(id plumbing.Hash) (plumbing.EncodedObject, error) {
	pack, _, loose, err := o.locate(id)
	if err != nil {
		return nil, err
	}
	if pack != nil {
		return pack.Get(id)
	}
	object := new(plumbing.MemoryObject)
	kind, _, err := readLoose(loose, object)
	object.SetType(kind)
	return object, err
}

func (o *localObjects) size(id plumbing.Hash) (int64, error) {
	pack, offset, loose, err := o.locate(id)
	if err != nil {
		return 0, err
	}
	if pack != nil {
		return pack.GetSizeByOffset(offset)
	}
	_, size, err := readLoose(loose, nil)
	return size, err
}

// locate returns either the pack that holds an object, or its own file, open.
func (o *localObjects) locate(id plumbing.Hash) (_ *packfile.Packfile, offset int64, loose *os.File, _ error) {
	if pack, offset := o.packed(id); pack != nil {
		return pack, offset, nil, nil
	}
	name := id.String()
	for _, dir := range o.dirs {
		if file, err := os.Open(filepath.Join(dir, name[:2], name[2:])); !errors.Is(err, fs.ErrNotExist) {
			return nil, 0, file, err
		}
	}
	if err := o.openNewPacks(); err != nil {
		return nil, 0, nil, err
	}
	if pack, offset := o.packed(id); pack != nil {
		return pack, offset, nil, nil
	}
	return nil, 0, nil, plumbing.ErrObjectNotFound
}

func (o *localObjects) packed(id plumbing.Hash) (*packfile.Packfile, int64) {
	for _, pack := range o.packs {
		if offset, err := pack.FindOffset(id); err == nil {
			return pack, offset
		}
	}
	return nil, 0
}

// readLoose reads an object's header, and its content if there is somewhere to put that. It closes the file.
func readLoose(file *os.File, content io.Writer) (plumbing.ObjectType, int64, error) {
	defer func() { _ = file.Close() }()
	reader, err := objfile.NewReader(file)
	if err != nil {
		return plumbing.InvalidObject, 0, errDamaged(file.Name(), err)
	}
	defer func() { _ = reader.Close() }()
	kind, size, err := reader.Header()
	if err == nil && content != nil {
		_, err = io.CopyN(content, reader, size)
	}
	if err != nil {
		return plumbing.InvalidObject, 0, errDamaged(file.Name(), err)
	}
	return kind, size, nil
}

// withPrefix returns the ids that start with one byte or more. An id may come twice.
func (o *localObjects) withPrefix(prefix []byte) (ids []plumbing.Hash, _ error) {
	digits := hex.EncodeToString(prefix)
	for _, dir := range o.dirs {
		files, err := os.ReadDir(filepath.Join(dir, digits[:2]))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, file := range files {
			if id := digits[:2] + file.Name(); strings.HasPrefix(id, digits) && plumbing.IsHash(id) {
				ids = append(ids, plumbing.NewHash(id))
			}
		}
	}
	if err := o.openNewPacks(); err != nil {
		return nil, err
	}
	for _, pack := range o.packs {
		entries, err := pack.Entries()
		if err != nil {
			return nil, err
		}
		for entry, err := entries.Next(); !errors.Is(err, io.EOF); entry, err = entries.Next() {
			if err != nil {
				return nil, err
			}
			if bytes.HasPrefix(entry.Hash[:], prefix) {
				ids = append(ids, entry.Hash)
			}
		}
	}
	return ids, nil
}

// openNewPacks looks again whenever a pack has gone since it was listed, for another has taken
// its place. If the same ones are missing twice, they are only indexes that were left behind.
func (o *localObjects) openNewPacks() error {
	for goneBefore := []string(nil); ; {
		names, err := o.unopenedPacks()
		if err != nil {
			return err
		}
		var gone []string
		for _, name := range names {
			switch pack, err := o.openPack(name); {
			case errors.Is(err, fs.ErrNotExist):
				gone = append(gone, name)
			case err != nil:
				return err
			default:
				o.packs[name] = pack
			}
		}
		if len(gone) == 0 || slices.Equal(gone, goneBefore) {
			return nil
		}
		goneBefore = gone
	}
}

// unopenedPacks returns paths without an extension. It goes by the index, which Git puts in place last.
func (o *localObjects) unopenedPacks() (names []string, _ error) {
	for _, dir := range o.dirs {
		files, err := os.ReadDir(filepath.Join(dir, "pack"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, file := range files {
			base, isIndex := strings.CutSuffix(file.Name(), ".idx")
			if name := filepath.Join(dir, "pack", base); isIndex && !strings.HasPrefix(base, ".") && o.packs[name] == nil {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

func (o *localObjects) openPack(name string) (_ *packfile.Packfile, err error) {
	file, err := osfs.Default.Open(name + ".pack")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	indexFile, err := os.Open(name + ".idx")
	if err != nil {
		return nil, err
	}
	defer func() { _ = indexFile.Close() }()
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(indexFile).Decode(index); err != nil {
		return nil, errDamaged(indexFile.Name(), err)
	}
	var checksum plumbing.Hash
	if _, err = file.Seek(-int64(len(checksum)), io.SeekEnd); err == nil {
		_, err = io.ReadFull(file, checksum[:])
	}
	if err != nil || checksum != index.PackfileChecksum {
		return nil, errDamaged(name+".pack", errors.New("it does not end as its index says"))
	}
	return packfile.NewPackfileWithCache(index, nil, file, o.cache, 0), nil
}

func errDamaged(file string, cause error) error {
	return fmt.Errorf("%s is damaged: %w; run `git fsck`, or clone again", file, cause)
}

func (o *localObjects) close() {
	for _, pack := range o.packs {
		_ = pack.Close()
	}
}
