package source

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// pack is what a server sent, kept in a temporary file so that a large
// repository costs little memory.
type pack struct {
	file     billy.File
	dir      string
	packfile *packfile.Packfile
	sizes    map[plumbing.Hash]int64
	// hasHuge is true if some object is not known by its id, as finding that would take too much memory.
	hasHuge bool
}

func receivePack(ctx context.Context, stream io.Reader) (_ *pack, err error) {
	p := &pack{sizes: map[plumbing.Hash]int64{}}
	p.dir, err = os.MkdirTemp("", "exclave-pack-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	p.file, err = osfs.New(p.dir).Create("pack")
	if err != nil {
		return nil, err
	}
	// The open file outlives its name, so nothing is left however the process ends.
	_ = os.RemoveAll(p.dir)
	limited := &io.LimitedReader{R: stream, N: MaxCheckoutSize}
	received := io.TeeReader(limited, p.file)
	contents, err := scanPack(ctx, received, MaxCheckoutSize)
	if err == nil {
		_, err = io.Copy(io.Discard, received)
	}
	if limited.N == 0 {
		return nil, errCheckoutSize("")
	}
	if err != nil {
		return nil, err
	}
	return p, p.index(ctx, contents)
}

func (p *pack) index(ctx context.Context, contents *packContents) error {
	objects, err := contents.resolve(ctx, p.file)
	if err != nil {
		return err
	}
	for _, o := range objects {
		p.sizes[o.id] = o.size
	}
	p.hasHuge = len(objects) < contents.count && contents.largest > maxInflated
	index, err := indexOf(objects)
	if err != nil {
		return err
	}
	p.packfile = packfile.NewPackfileWithCache(index, nil, p.file, cache.NewObjectLRU(8*cache.MiByte), 0)
	return nil
}

func (p *pack) object(id plumbing.Hash) (plumbing.EncodedObject, error) {
	if p.sizes[id] > maxInflated {
		return nil, fmt.Errorf("%w: the Git object %s has more than %d MiB", ErrTooLarge, id, maxInflated>>20)
	}
	return p.packfile.Get(id)
}

func (p *pack) size(id plumbing.Hash) (int64, error) {
	size, known := p.sizes[id]
	switch {
	case known:
		return size, nil
	case p.hasHuge:
		return maxInflated, nil
	default:
		return 0, plumbing.ErrObjectNotFound
	}
}

func (p *pack) close() {
	if p.file != nil {
		_ = p.file.Close()
	}
	_ = os.RemoveAll(p.dir)
}
