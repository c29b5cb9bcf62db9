package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
)

// maxInflated is the largest object that is ever held in memory. It is above the
// limit on a file, because a file within that may be stored as a delta of one past it.
const maxInflated = 2 * document.MaxFileSize

// packedObject is one object of a pack. A delta has no id or kind until it is resolved.
type packedObject struct {
	id           plumbing.Hash
	kind         plumbing.ObjectType
	offset, size int64
}

// packContents finds the objects of a pack. go-git's own indexer inflates each
// in memory, so that one huge file that no build reads could end the process.
type packContents struct {
	count   int
	largest int64
	whole   []packedObject
	// The deltas that are not yet resolved, by their base.
	byOffset map[int64][]packedObject
	byID     map[plumbing.Hash][]packedObject
}

// scanPack reads a pack as it arrives, and stops when its objects pass most bytes.
func scanPack(ctx context.Context, stream io.Reader, most int64) (*packContents, error) {
	scanner := packfile.NewScanner(stream)
	_, count, err := scanner.Header()
	if err != nil {
		return nil, err
	}
	if count > maxEntries {
		return nil, errEntries()
	}
	c := &packContents{count: int(count), byOffset: map[int64][]packedObject{}, byID: map[plumbing.Hash][]packedObject{}}
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return nil, err
		}
		if header.Length > most {
			return nil, errCheckoutSize("")
		}
		size, err := c.read(scanner, header)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		c.largest = max(c.largest, size)
		if most -= size; most < 0 {
			return nil, errCheckoutSize("")
		}
	}
	return c, nil
}

func (c *packContents) read(scanner *packfile.Scanner, header *packfile.ObjectHeader) (size int64, err error) {
	if !header.Type.IsDelta() {
		hasher := plumbing.NewHasher(header.Type, header.Length)
		_, _, err := scanner.NextObject(hasher)
		c.whole = append(c.whole, packedObject{hasher.Sum(), header.Type, header.Offset, header.Length})
		return header.Length, err
	}
	var start deltaStart
	if _, _, err := scanner.NextObject(&start); err != nil {
		return 0, err
	}
	if size, err = start.resultSize(); err != nil {
		return 0, err
	}
	// Its instructions may be longer than what they make.
	switch delta := (packedObject{offset: header.Offset, size: size}); {
	case max(size, header.Length) > maxInflated:
	case header.Type == plumbing.OFSDeltaObject:
		c.byOffset[header.OffsetReference] = append(c.byOffset[header.OffsetReference], delta)
	default:
		c.byID[header.Reference] = append(c.byID[header.Reference], delta)
	}
	return size, nil
}

// deltaStart keeps the start of a delta: the sizes of its base and of its result.
type deltaStart struct{ kept bytes.Buffer }

func (d *deltaStart) Write(data []byte) (int, error) {
	d.kept.Write(data[:min(len(data), 2*binary.MaxVarintLen64-d.kept.Len())])
	return len(data), nil
}

func (d *deltaStart) resultSize() (int64, error) {
	_, _ = binary.ReadUvarint(&d.kept)
	size, err := binary.ReadUvarint(&d.kept)
	if err != nil {
		return 0, fmt.Errorf("damaged delta: %w", err)
	}
	return int64(min(size, 1<<62)), nil
}

// resolve returns every object whose id can be found within maxInflated.
func (c *packContents) resolve(ctx context.Context, file io.ReadSeeker) ([]packedObject, error) {
	scanner := packfile.NewScanner(file)
	inflate := func(o packedObject) ([]byte, error) {
		var content bytes.Buffer
		header, err := scanner.SeekObjectHeader(o.offset)
		if err == nil {
			content.Grow(int(header.Length))
			_, _, err = scanner.NextObject(&content)
		}
		return content.Bytes(), errors.Join(err, ctx.Err())
	}
	type step struct {
		object packedObject
		base   []byte
	}
	var objects []packedObject
	var steps []step
	for _, o := range c.whole {
		steps = append(steps, step{object: o})
	}
	for len(steps) > 0 {
		next := &steps[len(steps)-1]
		o, base := next.object, next.base
		next.base, steps = nil, steps[:len(steps)-1]
		isDelta := o.id.IsZero()
		if !isDelta && (o.size > maxInflated || len(c.byOffset[o.offset])+len(c.byID[o.id]) == 0) {
			objects = append(objects, o)
			continue
		}
		content, err := inflate(o)
		if err == nil && isDelta {
			content, err = packfile.PatchDelta(base, content)
			o.id = plumbing.ComputeHash(o.kind, content)
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, o)
		for _, delta := range append(c.byOffset[o.offset], c.byID[o.id]...) {
			delta.kind = o.kind
			steps = append(steps, step{delta, content})
		}
		delete(c.byOffset, o.offset)
		delete(c.byID, o.id)
	}
	return objects, nil
}

func indexOf(objects []packedObject) (*idxfile.MemoryIndex, error) {
	writer := new(idxfile.Writer)
	for _, o := range objects {
		writer.Add(o.id, uint64(o.offset), 0) // nothing checks the CRC
	}
	if err := writer.OnFooter(plumbing.ZeroHash); err != nil {
		return nil, err
	}
	return writer.Index()
}
