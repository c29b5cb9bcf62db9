package state

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/object"
)

const (
	// chunkBytes fits a Secret even when it does not compress.
	chunkBytes = 900 << 10
	// objectsPerChunk is an average: a chunk ends after each object whose name
	// hashes to a multiple of it, so a change to one object moves no other chunk.
	objectsPerChunk = 256
	// saltBytes begin each chunk, so that its name tells nothing of the Secrets in it.
	saltBytes = 16
)

// line is one line of the text that the chunks spell out.
type line struct {
	object.Leftover
	// Object is absent for a leftover.
	Object json.RawMessage `json:"object,omitempty"`
	Lost   bool            `json:"lost,omitempty"`
	// Hidden and WasHidden are an entry's.
	Hidden    object.Paths `json:"hidden,omitempty"`
	WasHidden object.Paths `json:"wasHidden,omitempty"`
	// Grounds are a mirror's.
	Grounds []object.Ground `json:"grounds,omitempty"`
	// Previous is true of an object that is kept only for a rollback.
	Previous bool `json:"previous,omitempty"`
	// Staged is true of an object of a chart's render. It has no Object if that is its entry's.
	Staged bool `json:"staged,omitempty"`
	// Pruned is set for what is neither wanted nor left over any more.
	Pruned  time.Time `json:"pruned,omitzero"`
	Written int64     `json:"written,omitempty"`
}

// chunk is a salt and a piece of that text.
type chunk []byte

func (c chunk) name() string {
	sum := sha256.Sum256(c)
	return hex.EncodeToString(sum[:12])
}

func split(inv object.Inventory, salt []byte) ([]chunk, error) {
	var chunks []chunk
	var text bytes.Buffer
	lines := json.NewEncoder(&text)
	lines.SetEscapeHTML(false)
	cut := func() {
		for piece := range slices.Chunk(text.Bytes(), chunkBytes) {
			chunks = append(chunks, slices.Concat(salt, piece))
		}
		text.Reset()
	}
	cutAfter := func(ref object.Ref) {
		if crc32.ChecksumIEEE([]byte(ref.String()))%objectsPerChunk == 0 || text.Len() > chunkBytes/2 {
			cut()
		}
	}
	for _, entry := range inv.Entries {
		ref := entry.Ref()
		if entry.StandIn || entry.AtApply != nil {
			return nil, errors.New(ref.String() + " holds stand-ins")
		}
		if err := lines.Encode(line{Leftover: object.Leftover{Ref: ref, App: entry.App, Generated: entry.Generated, Ran: entry.Ran, Keep: entry.Keep}, Object: entry.JSON, Lost: entry.Lost, Hidden: entry.Hidden, WasHidden: entry.WasHidden, Grounds: entry.Grounds}); err != nil {
			return nil, errors.New(ref.String() + " is not JSON")
		}
		cutAfter(ref)
	}
	cut()
	for _, o := range inv.Previous {
		if err := lines.Encode(line{Leftover: object.Leftover{Ref: o.Ref(), App: o.App}, Object: o.JSON, Lost: o.Lost, Hidden: o.Hidden, Previous: true}); err != nil {
			return nil, errors.New(o.Ref().String() + " is not JSON")
		}
		cutAfter(o.Ref())
	}
	cut()
	for _, o := range inv.Staged {
		l := line{Leftover: object.Leftover{Ref: o.Ref(), App: o.App}, Object: o.JSON, Hidden: o.Hidden, Staged: true}
		if bytes.Equal(textOfEntry(inv, o), o.JSON) {
			l.Object = nil
		}
		if err := lines.Encode(l); err != nil {
			return nil, errors.New(o.Ref().String() + " is not JSON")
		}
		cutAfter(o.Ref())
	}
	cut()
	for _, leftover := range inv.Leftovers {
		if err := lines.Encode(line{Leftover: leftover}); err != nil {
			return nil, err
		}
	}
	for _, pruned := range inv.Pruned {
		if err := lines.Encode(line{Leftover: object.Leftover{Ref: pruned.Ref, App: pruned.App}, Pruned: pruned.At, Written: pruned.Written}); err != nil {
			return nil, err
		}
	}
	cut()
	return chunks, nil
}

func join(chunks []chunk) (object.Inventory, error) {
	pieces := make([]io.Reader, len(chunks))
	for i, c := range chunks {
		pieces[i] = bytes.NewReader(c[saltBytes:])
	}
	var inv object.Inventory
	for lines := json.NewDecoder(io.MultiReader(pieces...)); lines.More(); {
		var l line
		if err := lines.Decode(&l); err != nil {
			return object.Inventory{}, errors.New("its chunks do not join up")
		}
		o := object.Object{APIVersion: l.APIVersion, Kind: l.Kind, Namespace: l.Namespace, Name: l.Name, App: l.App, Generated: l.Generated, Lost: l.Lost, Hidden: l.Hidden, Grounds: l.Grounds, JSON: l.Object}
		switch {
		case !l.Pruned.IsZero():
			inv.Pruned = append(inv.Pruned, object.Pruned{Ref: l.Ref, At: l.Pruned, Written: l.Written})
		case l.Staged:
			if o.JSON == nil {
				o.JSON = textOfEntry(inv, o)
			}
			inv.Staged = append(inv.Staged, o)
		case l.Object == nil:
			inv.Leftovers = append(inv.Leftovers, l.Leftover)
		case l.Previous:
			inv.Previous = append(inv.Previous, o)
		default:
			inv.Entries = append(inv.Entries, object.Entry{Object: o, Ran: l.Ran, Keep: l.Keep, WasHidden: l.WasHidden})
		}
	}
	return inv, nil
}

// textOfEntry returns nil if no entry has the object's identity.
func textOfEntry(inv object.Inventory, o object.Object) json.RawMessage {
	i, found := slices.BinarySearchFunc(inv.Entries, o.Identity(), func(e object.Entry, id object.Identity) int { return e.Identity().Compare(id) })
	if !found {
		return nil
	}
	return inv.Entries[i].JSON
}

// packers are reused because each takes over a MiB, and every save needs one.
var packers = sync.Pool{New: func() any {
	packer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return packer
}}

func deflate(text []byte) []byte {
	var packed bytes.Buffer
	packer := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	packer.Reset(&packed)
	// A write to memory cannot fail.
	_, _ = packer.Write(text)
	_ = packer.Close()
	return packed.Bytes()
}

func inflate(packed []byte) ([]byte, error) { return inflateUpTo(packed, 4*chunkBytes) }

func inflateUpTo(packed []byte, mostBytes int64) ([]byte, error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(unpacker, mostBytes))
}
