package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/exclave-dev/exclave/pkg/internal/document"
)

// pack is what a server sent, kept in a temporary file so that a large
// repository costs little memory.
type pack struct {
	file     billy.File
	dir      string
	packfile *packfile.Packfile
}

func receivePack(ctx context.Context, stream io.Reader) (_ *pack, err error) {
	p := &pack{}
	if p.dir, err = os.MkdirTemp("", "exclave-pack-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	if p.file, err = osfs.New(p.dir).Create("pack"); err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: stream, N: MaxCheckoutSize}
	received := io.TeeReader(limited, p.file)
	if err = checkSizes(ctx, received, MaxCheckoutSize); err == nil {
		_, err = io.Copy(io.Discard, received)
	}
	if limited.N == 0 {
		return nil, errCheckoutSize()
	}
	if err != nil {
		return nil, err
	}
	return p, p.index()
}

// checkSizes reads a pack as it arrives, and stops at the first object past a
// limit. The indexer would inflate that object in memory.
func checkSizes(ctx context.Context, stream io.Reader, most uint64) error {
	scanner := packfile.NewScanner(stream)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	if count > maxEntries {
		return errEntries()
	}
	var total uint64
	var delta bytes.Buffer
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		size := uint64(header.Length)
		if header.Type.IsDelta() && size <= document.MaxFileSize {
			delta.Reset()
			if _, _, err := scanner.NextObject(&delta); err != nil {
				return err
			}
			// A delta starts with the sizes of its base and of its result.
			_, _ = binary.ReadUvarint(&delta)
			if size, err = binary.ReadUvarint(&delta); err != nil {
				return fmt.Errorf("damaged delta: %w", err)
			}
		}
		if size > document.MaxFileSize {
			return errFileSize("a file in it", int64(min(size, 1<<62)))
		}
		if total += size; total > most {
			return errCheckoutSize()
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (p *pack) index() error {
	if _, err := p.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	writer := new(idxfile.Writer)
	parser, err := packfile.NewParser(packfile.NewScanner(p.file), writer)
	if err != nil {
		return err
	}
	if _, err := parser.Parse(); err != nil {
		return err
	}
	index, err := writer.Index()
	if err != nil {
		return err
	}
	p.packfile = packfile.NewPackfileWithCache(index, nil, p.file, cache.NewObjectLRU(8*cache.MiByte), 0)
	return nil
}

func (p *pack) object(id plumbing.Hash) (plumbing.EncodedObject, error) { return p.packfile.Get(id) }

func (p *pack) size(id plumbing.Hash) (int64, error) {
	object, err := p.object(id) // small ones stay in the cache until they are written
	if err != nil {
		return 0, err
	}
	return object.Size(), nil
}

func (p *pack) close() {
	if p.file != nil {
		_ = p.file.Close()
	}
	_ = os.RemoveAll(p.dir)
}
