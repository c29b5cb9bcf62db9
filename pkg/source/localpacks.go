package source

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const (
	maxOpenPacks = 16
	// coarsestFileTime is the longest tick of a file system's clock, which is FAT's.
	coarsestFileTime = 2 * time.Second
)

// packFolder is the packs of one folder of objects, as they were last listed.
type packFolder struct {
	dir   string
	cache cache.Object
	packs []*localPack
	open  []*localPack
	// listed is the folder's time of change at the last listing, or zero if a later change could have the same one.
	listed time.Time
}

type localPack struct {
	// path has no extension.
	path  string
	index *idxfile.MemoryIndex
	file  *packfile.Packfile
	// unreadable is why it is passed over: it has gone, or is damaged.
	unreadable error
}

// refresh reports whether there are new packs. It goes by their indexes, which Git puts in place last.
// A partial clone asks once for each file that it lacks, so a folder that has not changed is not listed again.
func (f *packFolder) refresh() (grown bool, _ error) {
	info, err := os.Stat(f.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil || info.ModTime().Equal(f.listed):
		return false, err
	}
	settled := time.Since(info.ModTime()) > coarsestFileTime
	files, err := os.ReadDir(f.dir)
	if err != nil {
		return false, err
	}
	if settled {
		f.listed = info.ModTime()
	}
	known := make(map[string]*localPack, len(f.packs))
	for _, pack := range f.packs {
		known[filepath.Base(pack.path)] = pack
	}
	f.packs = f.packs[:0]
	for _, file := range files {
		name, isIndex := strings.CutSuffix(file.Name(), ".idx")
		if !isIndex || strings.HasPrefix(file.Name(), ".") {
			continue
		}
		pack := known[name]
		if pack == nil {
			pack, grown = &localPack{path: filepath.Join(f.dir, name), index: idxfile.NewMemoryIndex()}, true
			pack.unreadable = pack.readIndex()
		}
		f.packs = append(f.packs, pack)
	}
	return grown, nil
}

// find returns a pack that holds an object, open, or nil.
func (f *packFolder) find(id plumbing.Hash) (_ *localPack, offset int64) {
	for _, pack := range f.packs {
		if pack.unreadable != nil {
			continue
		}
		offset, err := pack.index.FindOffset(id)
		if err != nil {
			continue
		}
		if pack.file == nil {
			pack.unreadable = f.openPack(pack)
		}
		if pack.unreadable == nil {
			return pack, offset
		}
	}
	return nil, 0
}

// damage is about a pack that is there, and cannot be read.
func (f *packFolder) damage() error {
	for _, pack := range f.packs {
		if pack.unreadable != nil && !errors.Is(pack.unreadable, fs.ErrNotExist) {
			return pack.unreadable
		}
	}
	return nil
}

func (p *localPack) readIndex() error {
	file, err := os.Open(p.path + ".idx")
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return damaged(file.Name(), idxfile.NewDecoder(file).Decode(p.index))
}

func (p *localPack) appendWithPrefix(ids []plumbing.Hash, prefix []byte) ([]plumbing.Hash, error) {
	entries, err := p.index.Entries()
	for err == nil {
		var entry *idxfile.Entry
		if entry, err = entries.Next(); err == nil && bytes.HasPrefix(entry.Hash[:], prefix) {
			ids = append(ids, entry.Hash)
		}
	}
	if errors.Is(err, io.EOF) {
		return ids, nil
	}
	return nil, damaged(p.path+".idx", err)
}

func (f *packFolder) openPack(pack *localPack) error {
	file, err := osfs.Default.Open(pack.path + ".pack")
	if err != nil {
		return err
	}
	var checksum plumbing.Hash
	if _, err = file.Seek(-int64(len(checksum)), io.SeekEnd); err == nil {
		_, err = io.ReadFull(file, checksum[:])
	}
	if err != nil || checksum != pack.index.PackfileChecksum {
		_ = file.Close()
		return damaged(pack.path+".pack", errors.New("it does not end as its index says"))
	}
	if len(f.open) == maxOpenPacks {
		f.close()
	}
	// Given no file system, it reads an object at once, and never opens the pack again by name.
	pack.file = packfile.NewPackfileWithCache(pack.index, nil, file, f.cache, 0)
	f.open = append(f.open, pack)
	return nil
}

func (f *packFolder) close() {
	for _, pack := range f.open {
		_ = pack.file.Close()
		pack.file = nil
	}
	f.open = nil
}
