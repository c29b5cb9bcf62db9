package page

import (
	"cmp"
	"slices"
	"strconv"
)

// paged is one page of a list.
type paged[T any] struct {
	Items []T
	// Noun names the items. From and To count from one.
	Noun            string
	From, To, Total int
	Previous, Next  string
}

// pageOf returns the page that the query asks for, or the nearest that there is.
func pageOf[T any](items []T, q query, k key, size int, noun string) paged[T] {
	last := max(1, (len(items)+size-1)/size)
	asked, _ := q.number(k)
	number := min(max(asked, 1), last)
	from, to := (number-1)*size, min(number*size, len(items))
	p := paged[T]{Items: items[from:to], Noun: noun, From: from + 1, To: to, Total: len(items)}
	if number > 1 {
		p.Previous = q.with(k, strconv.Itoa(number-1)).href()
	}
	if number < last {
		p.Next = q.with(k, strconv.Itoa(number+1)).href()
	}
	return p
}

// kept returns a new list of the items that pass.
func kept[T any](items []T, passes func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !passes(item) })
}

// grouped divides items by a key, in the order in which each key first appears.
func grouped[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := keyOf(item)
		if _, seen := index[k]; !seen {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// worstFirst returns a new list, which keeps the order of the items of one tone.
func worstFirst[T any](items []T, toneOf func(T) tone) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(toneOf(a), toneOf(b)) })
}

// first returns the first item that passes, or nil.
func first[T any](items []*T, passes func(*T) bool) *T {
	if i := slices.IndexFunc(items, passes); i >= 0 {
		return items[i]
	}
	return nil
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// within returns a page with its items converted, which spares the work for the other pages.
func within[T, U any](p paged[T], convert func(T) U) paged[U] {
	return paged[U]{mapped(p.Items, convert), p.Noun, p.From, p.To, p.Total, p.Previous, p.Next}
}
