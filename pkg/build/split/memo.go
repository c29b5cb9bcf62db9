package split

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
)

type digest [sha256.Size]byte

func digestOf(texts ...[]byte) (sum digest) {
	hash := sha256.New()
	for _, text := range texts {
		hash.Write(binary.AppendUvarint(sum[:0], uint64(len(text))))
		hash.Write(text)
	}
	hash.Sum(sum[:0])
	return sum
}

func digestOfFiles(files []file) []byte {
	var sum digest
	for _, f := range files {
		sum.mix(digestOf(f.data))
	}
	return sum[:]
}

func (d *digest) mix(more digest) {
	var both [2 * sha256.Size]byte
	copy(both[copy(both[:], d[:]):], more[:])
	*d = sha256.Sum256(both[:])
}

// Memo carries parsed documents and built objects from one build to the next. Each is kept under a digest of all that
// it was made from, so any memo is right for any build. It holds the objects as they are: guard it as you would them.
type Memo struct {
	// earlier is what Save returned. It is decoded when a build is first split.
	earlier  []byte
	outlines shelf[[]outline]
	objects  shelf[[]Object]
}

// savedMemo is a Memo in gob.
type savedMemo struct {
	Outlines map[digest][]outline
	Objects  map[digest][]Object
}

// NewMemo takes what Save returned, or nil.
func NewMemo(earlier []byte) *Memo { return &Memo{earlier: earlier} }

func (m *Memo) open() {
	var saved savedMemo
	if m.earlier != nil && gob.NewDecoder(bytes.NewReader(m.earlier)).Decode(&saved) == nil {
		m.outlines.earlier, m.objects.earlier = saved.Outlines, saved.Objects
	}
	m.earlier = nil
}

// Save returns what has been used since NewMemo, or nil if no build was split.
func (m *Memo) Save() []byte {
	var saved bytes.Buffer
	if m.objects.used == nil || gob.NewEncoder(&saved).Encode(savedMemo{m.outlines.used, m.objects.used}) != nil {
		return nil
	}
	return saved.Bytes()
}

// Size is about how many bytes Save would return.
func (m *Memo) Size() (size int64) {
	for _, objects := range m.objects.used {
		for _, o := range objects {
			size += int64(len(o.JSON))
		}
	}
	for _, outlines := range m.outlines.used {
		for _, o := range outlines {
			for _, word := range o.Values.Words {
				size += int64(len(word))
			}
		}
	}
	return size
}

// shelf keeps only what is used, so that a memo does not grow with each commit.
type shelf[V any] struct{ earlier, used map[digest]V }

func (s *shelf[V]) get(key digest) (V, bool) {
	value, found := s.used[key]
	if !found {
		if value, found = s.earlier[key]; found {
			s.put(key, value)
		}
	}
	return value, found
}

func (s *shelf[V]) put(key digest, value V) {
	if s.used == nil {
		s.used = make(map[digest]V, len(s.earlier))
	}
	s.used[key] = value
}
