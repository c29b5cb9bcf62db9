package build

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// recent keeps the values that the newest checkout has used, and those of the one before.
type recent[K comparable, V any] struct {
	mu          sync.Mutex
	now, before map[K]V
}

func (r *recent[K, V]) get(key K) (V, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if value, found := r.now[key]; found {
		return value, true
	}
	value, found := r.before[key]
	return value, found
}

func (r *recent[K, V]) put(key K, value V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.now == nil {
		r.now = map[K]V{}
	}
	r.now[key] = value
	delete(r.before, key)
}

func (r *recent[K, V]) values() []V {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Values(r.now)), maps.Values(r.before))
}

func (r *recent[K, V]) remove(key K) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.now, key)
	delete(r.before, key)
}

// turn starts a new checkout. One that used nothing, because the next came at once, does not count.
func (r *recent[K, V]) turn() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.now) > 0 {
		r.before, r.now = r.now, nil
	}
}

// templateCache holds the templates of earlier checkouts, by their Apps' paths.
type templateCache struct {
	mu     sync.Mutex
	byPath map[string]*recent[*template, *template]
}

func (c *templateCache) of(path string) *recent[*template, *template] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byPath[path] == nil {
		c.byPath[path] = &recent[*template, *template]{}
	}
	return c.byPath[path]
}

// find returns a template of the input that a build would give again, or nil.
func (c *templateCache) find(input appInput, holds func(*template) bool) *template {
	for _, t := range c.of(input.Path.Path).values() {
		if t.input == input.key && holds(t) {
			return t
		}
	}
	return nil
}

// memoFor returns the newest memo of the input, or else of any input with its path.
func (c *templateCache) memoFor(input appInput) []byte {
	all := slices.DeleteFunc(c.of(input.Path.Path).values(), func(t *template) bool { return t.memo == nil })
	if len(all) == 0 {
		return nil
	}
	slices.SortFunc(all, func(a, b *template) int { return b.builtAt.Compare(a.builtAt) })
	return all[max(0, slices.IndexFunc(all, func(t *template) bool { return t.input == input.key }))].memo
}

func (c *templateCache) memoBytes() (bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, templates := range c.byPath {
		for _, t := range templates.values() {
			bytes += int64(len(t.memo))
		}
	}
	return bytes
}

func (c *templateCache) keep(path string, t *template) { c.of(path).put(t, t) }

// keepOnly forgets what a new fleet has no use for, and what the last checkout had none for.
func (c *templateCache) keepOnly(f *fleet.Fleet) {
	used := map[string]bool{}
	for i := range f.Apps {
		used[f.Apps[i].Path.Path] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.byPath, func(path string, _ *recent[*template, *template]) bool { return !used[path] })
	for _, templates := range c.byPath {
		templates.turn()
		for _, t := range templates.values() {
			t.contents.turn()
		}
	}
}

func (c *templateCache) forgetTimeouts(by time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, templates := range c.byPath {
		for _, t := range templates.values() {
			if TimedOut(t.Problems) && !t.builtAt.After(by) {
				templates.remove(t)
			}
		}
	}
}
