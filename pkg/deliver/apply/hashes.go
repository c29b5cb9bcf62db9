package apply

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// newHashes gathers the applied hashes that the caller has yet to be given.
type newHashes struct {
	mu     sync.Mutex
	hashes object.Hashes
}

// set changes an object's applied hash. Several writers may call it at once.
func (n *newHashes) set(t *tracked, hash object.AppliedHash) {
	if t.AppliedHash == hash {
		return
	}
	t.AppliedHash = hash
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.hashes == nil {
		n.hashes = object.Hashes{}
	}
	n.hashes[t.Identity()] = hash
}

// take empties the set. No writer may be running.
func (n *newHashes) take() object.Hashes {
	hashes := n.hashes
	n.hashes = nil
	return hashes
}

// handTo gives the hashes to store, and keeps them if that fails. No writer may be running.
func (n *newHashes) handTo(store func(object.Hashes) error) error {
	if err := store(maps.Clone(n.hashes)); err != nil {
		return err
	}
	n.hashes = nil
	return nil
}

// ClearHashes returns new applied hashes for the objects whose ignored fields differ
// between two sets of rules, because their fingerprints no longer compare.
// Want does the same for the changes that it sees, so this is for those made while there was no applier.
func ClearHashes(entries []object.Entry, before, after []fleet.IgnoreRule) object.Hashes {
	if len(before)+len(after) == 0 {
		return nil
	}
	was, is := compileIgnore(before), compileIgnore(after)
	cleared := object.Hashes{}
	for _, entry := range entries {
		if hash := clearedHash(entry); hash != entry.AppliedHash && !ignoreAlike(entry.Object, was, is) {
			cleared[entry.Identity()] = hash
		}
	}
	return cleared
}

// clearedHash has an object written again, and no run begin again.
func clearedHash(entry object.Entry) object.AppliedHash {
	switch {
	case entry.AppliedHash == 0 || entry.AppliedHash.Ended():
		return entry.AppliedHash
	case entry.RunsOnce():
		return object.RunCreated
	}
	return 0
}

// ignoreAlike reports whether two sets of rules ignore the same fields of an object.
func ignoreAlike(o object.Object, was, is ignoreRules) bool {
	var obj unstructured.Unstructured
	return obj.UnmarshalJSON(o.JSON) == nil && slices.EqualFunc(was.pathsFor(&obj), is.pathsFor(&obj), slices.Equal)
}
