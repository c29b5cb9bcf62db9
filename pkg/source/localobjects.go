package source

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
)

// localObjects reads a repository's objects while Git may be repacking them, as it does in the
// background after a fetch. Git writes a new pack before it deletes what that replaces, so an object
// that has gone from its place is in a pack that is new.
// go-git's own storage lists the packs only once, and misses those that `git maintenance` writes.
type localObjects struct {
	// dirs holds the repository's own folder of objects, and then those that it borrows from.
	dirs    []string
	folders []*packFolder
	// failure is why an object could not be read. go-git takes such a commit for one that is not there.
	failure error
}

func newLocalObjects(dir string, objects cache.Object) *localObjects {
	o := &localObjects{dirs: objectFolders(dir, nil)}
	for _, dir := range o.dirs {
		o.folders = append(o.folders, &packFolder{dir: filepath.Join(dir, "pack"), cache: objects})
	}
	return o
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

func (o *localObjects) object(id plumbing.Hash) (object plumbing.EncodedObject, err error) {
	switch at, failure := o.locate(id); {
	case failure != nil:
		err = failure
	case at.pack != nil:
		object, err = at.pack.file.Get(id)
		err = damaged(at.pack.path+".pack", err)
	default:
		whole := new(plumbing.MemoryObject)
		object = whole
		_, err = readLoose(at.loose, whole)
	}
	if !errors.Is(err, plumbing.ErrObjectNotFound) {
		o.failure = cmp.Or(o.failure, err)
	}
	return object, err
}

func (o *localObjects) size(id plumbing.Hash) (int64, error) {
	switch at, err := o.locate(id); {
	case err != nil:
		return 0, err
	case at.pack != nil:
		size, err := at.pack.file.GetSizeByOffset(at.offset)
		return size, damaged(at.pack.path+".pack", err)
	default:
		return readLoose(at.loose, nil)
	}
}

// objectPlace is in a pack, or else a file of the object's own. Either is open, so Git cannot take it away.
type objectPlace struct {
	pack   *localPack
	offset int64
	loose  *os.File
}

func (o *localObjects) locate(id plumbing.Hash) (objectPlace, error) {
	for name := id.String(); ; {
		for _, folder := range o.folders {
			if pack, offset := folder.find(id); pack != nil {
				return objectPlace{pack: pack, offset: offset}, nil
			}
		}
		for _, dir := range o.dirs {
			if file, err := os.Open(filepath.Join(dir, name[:2], name[2:])); !errors.Is(err, fs.ErrNotExist) {
				return objectPlace{loose: file}, err
			}
		}
		if grown, err := o.refresh(); err != nil || !grown {
			return objectPlace{}, cmp.Or(err, o.damage(), plumbing.ErrObjectNotFound)
		}
	}
}

func (o *localObjects) refresh() (grown bool, _ error) {
	for _, folder := range o.folders {
		more, err := folder.refresh()
		if err != nil {
			return false, err
		}
		grown = grown || more
	}
	return grown, nil
}

func (o *localObjects) damage() (err error) {
	for _, folder := range o.folders {
		err = cmp.Or(err, folder.damage())
	}
	return err
}

// readLoose returns an object's size, and fills whole unless that is nil. It closes the file.
func readLoose(file *os.File, whole *plumbing.MemoryObject) (int64, error) {
	defer func() { _ = file.Close() }()
	reader, err := objfile.NewReader(file)
	if err != nil {
		return 0, damaged(file.Name(), err)
	}
	defer func() { _ = reader.Close() }()
	kind, size, err := reader.Header()
	if err == nil && whole != nil {
		whole.SetType(kind)
		// Only a read past the end is sure to check the checksum.
		if _, err = io.Copy(whole, io.LimitReader(reader, size+1)); err == nil && whole.Size() != size {
			err = errors.New("it is not of the size that it says")
		}
	}
	return size, damaged(file.Name(), err)
}

// withPrefix returns the ids that start with a prefix of one byte or more. An id may come twice.
func (o *localObjects) withPrefix(prefix []byte) (ids []plumbing.Hash, err error) {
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
	for grown := true; grown; {
		if grown, err = o.refresh(); err != nil {
			return nil, err
		}
	}
	for _, folder := range o.folders {
		for _, pack := range folder.packs {
			if pack.unreadable != nil {
				continue
			}
			if ids, err = pack.appendWithPrefix(ids, prefix); err != nil {
				return nil, err
			}
		}
	}
	if len(ids) == 0 {
		return nil, o.damage()
	}
	return ids, nil
}

// damaged names the file that a cause, if there is one, was found in. It does not wrap
// the cause, since go-git calls an object that it cannot decode "not found".
func damaged(file string, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%s is damaged: %s; run `git fsck`, or clone again", file, cause.Error())
}

func (o *localObjects) close() {
	for _, folder := range o.folders {
		folder.close()
	}
}
