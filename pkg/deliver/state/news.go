package state

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// News is what a record from the watch means to the store.
type News int

// The kinds of news.
const (
	// NoNews is the store's own write, or an older one.
	NoNews News = iota
	// Annotated leaves the state itself as it was.
	Annotated
	// Destroyed is a head that was deleted or damaged. The next Save replaces it.
	Destroyed
	// Replaced is other state, which must be loaded.
	Replaced
)

// Notice takes in a record from the watch. A deleted record keeps its version.
func (s *Store) Notice(seen Record) News {
	order, err := resourceversion.CompareResourceVersion(seen.ResourceVersion, s.resourceVersion)
	switch {
	case err != nil || order < 0 || order == 0 && seen.Exists:
		return NoNews
	case !seen.Exists:
		s.resourceVersion = ""
		return Destroyed
	case seen.content == s.content:
		s.resourceVersion = seen.ResourceVersion
		return Annotated
	case errors.Is(seen.Err, ErrDamaged):
		s.resourceVersion = seen.ResourceVersion
		return Destroyed
	}
	return Replaced
}

// Distrust makes the next Save write some chunks again, and reports whether the head names any of them.
func (s *Store) Distrust(losses []Loss) (needed bool) {
	for _, loss := range losses {
		if s.countsOn(loss) {
			delete(s.present, loss.chunk)
			needed = true
		}
	}
	return needed
}

// countsOn is false of the store's own Sweep, though a later save may have made a chunk of that name again before the watch showed it.
func (s *Store) countsOn(loss Loss) bool {
	written, present := s.present[loss.chunk]
	if order, err := resourceversion.CompareResourceVersion(loss.resourceVersion, written); !present || err == nil && order < 0 {
		return false
	}
	return slices.Contains(s.current, loss.chunk) || slices.Contains(s.pending, loss.chunk)
}
