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
func ClearHashes(entries []object.Entry, before, after []fleet.IgnoreRule) object.Hashes {
	if len(before)+len(after) == 0 {
		return nil
	}
	was, is := compileIgnore(before), compileIgnore(after)
	cleared := object.Hashes{}
	for _, entry := range entries {
		var obj unstructured.Unstructured
		switch {
		case entry.AppliedHash == 0 || entry.AppliedHash == object.RunCreated || entry.AppliedHash.Ended():
		case obj.UnmarshalJSON(entry.JSON) == nil && slices.EqualFunc(was.pathsFor(&obj), is.pathsFor(&obj), slices.Equal):
		case entry.RunsOnce():
			cleared[entry.Identity()] = object.RunCreated
		default:
			cleared[entry.Identity()] = 0
		}
	}
	return cleared
}
