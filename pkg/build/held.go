package build

import (
	"fmt"

	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/object"
)

// A child's limit covers one step. But small kustomizations can each repeat one
// large file, and clusters can each patch it, so a checkout's objects count together.

// hold counts the objects of some parts, which may be nil.
func (r *Repository) hold(parts []*child.Part) (bytes int64) {
	for _, p := range parts {
		if p == nil {
			continue
		}
		for _, o := range p.Objects {
			bytes += int64(len(o.JSON))
		}
	}
	r.held.Add(bytes)
	return bytes
}

// holdObjects counts an App's objects, unless they do not fit.
func (r *Repository) holdObjects(objects []object.Object) (fit bool) {
	bytes := r.hold([]*child.Part{{Objects: objects}})
	if bytes > 0 && r.held.Load() > r.builder.mostHeld {
		r.held.Add(-bytes)
		return false
	}
	return true
}

// holdCopies counts the copies that no other render has counted. If they do not
// fit it counts none, which leaves their room to other clusters.
func (r *Repository) holdCopies(copies []patchedCopy) (fit bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var bytes int64
	for _, c := range copies {
		if !r.heldCopies[c.key] {
			bytes += int64(len(c.Object.JSON))
		}
	}
	if bytes > 0 && r.held.Load()+bytes > r.builder.mostHeld {
		return false
	}
	r.held.Add(bytes)
	for _, c := range copies {
		r.heldCopies[c.key] = true
	}
	return true
}

// memoRoom is how many more bytes of memos may be kept. They only save time, so they
// have room of their own: one that does not fit is dropped, and refuses no build.
type memoRoom struct{ bytes int64 }

func (b *Builder) memoRoom() *memoRoom {
	room := b.mostHeld/8 - b.templates.memoBytes()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, parts := range b.manifests {
		for _, p := range parts {
			room -= int64(len(p.Memo))
		}
	}
	return &memoRoom{room}
}

// take returns the memo if it fits once another, which may be nil, has gone. Otherwise it returns nil.
func (room *memoRoom) take(memo, replaced []byte) []byte {
	if room.bytes += int64(len(replaced)); int64(len(memo)) > room.bytes {
		return nil
	}
	room.bytes -= int64(len(memo))
	return memo
}

// heldRefusal is the rest of a sentence about what did not fit.
func (r *Repository) heldRefusal() string {
	return fmt.Sprintf("takes the built manifests past the memory limit of %d MiB; make them smaller, or raise --build-memory", r.builder.mostHeld>>20)
}
