package glob

import (
	"iter"
	"strings"
)

// Index finds the patterns that share a namespace with another, without looking
// at those that start differently. Its zero value is empty.
type Index[T any] struct {
	// byStart holds entries by the text before their first wildcard, and
	// byPrefix by each shorter start of that text.
	byStart, byPrefix map[string][]entry[T]
}

type entry[T any] struct {
	pattern string
	value   T
}

// Add stores a value under a pattern.
func (x *Index[T]) Add(pattern string, value T) {
	if x.byStart == nil {
		x.byStart, x.byPrefix = map[string][]entry[T]{}, map[string][]entry[T]{}
	}
	e, text := entry[T]{pattern, value}, start(pattern)
	x.byStart[text] = append(x.byStart[text], e)
	for i := range len(text) {
		x.byPrefix[text[:i]] = append(x.byPrefix[text[:i]], e)
	}
}

// Overlapping yields each value whose pattern shares a namespace with this one,
// and an example of such a namespace. The index may be nil.
func (x *Index[T]) Overlapping(pattern string) iter.Seq2[T, string] {
	return func(yield func(T, string) bool) {
		if x == nil {
			return
		}
		try := func(entries []entry[T]) bool {
			for _, e := range entries {
				if name := Common(pattern, e.pattern); name != "" && !yield(e.value, name) {
					return false
				}
			}
			return true
		}
		text := start(pattern)
		for i := range len(text) + 1 {
			if !try(x.byStart[text[:i]]) {
				return
			}
		}
		if Is(pattern) {
			try(x.byPrefix[text])
		}
	}
}

func start(pattern string) string {
	if i := strings.IndexAny(pattern, "*?["); i >= 0 {
		return pattern[:i]
	}
	return pattern
}
