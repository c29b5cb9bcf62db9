package child

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/build/split"
)

// memo lets a large kustomization's build skip what the last one did. A child soon ends, so the parent keeps it
// in between, unread. All in it is kept by the digest of what it was made from, so no memo can change a result.
type memo struct {
	groups *split.Memo
	// earlier and used hold the headings of files in which an inspector found nothing else to note.
	earlier, used map[fileKey][]heading
	// most is the largest size that is saved.
	most int64
}

// memoShare divides a child's memory. Decoding and encoding copy a memo several times, which must not be what ends a build.
const memoShare = 32

type fileKey struct {
	Content [sha256.Size]byte
	// Substituted is true if variables would have been something to note.
	Substituted bool
}

// heading is which object a document states, and where in its file.
type heading struct {
	Kind, Name, Namespace string
	Line, Column          int
}

type savedMemo struct {
	Groups   []byte
	Headings map[fileKey][]heading
}

func openMemo(data []byte, memory int64) *memo {
	var saved savedMemo
	if data != nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&saved) != nil {
		saved = savedMemo{}
	}
	return &memo{groups: split.NewMemo(saved.Groups), earlier: saved.Headings, used: map[fileKey][]heading{}, most: memory / memoShare}
}

// save gives nothing after a build with decrypted values, since any other build may be given the result.
func (m *memo) save(with files.Decryption) []byte {
	if !with.IsFirst() || m.groups.Size() > m.most {
		return nil
	}
	var data bytes.Buffer
	if groups := m.groups.Save(); groups == nil || gob.NewEncoder(&data).Encode(savedMemo{groups, m.used}) != nil {
		return nil
	}
	return data.Bytes()
}
