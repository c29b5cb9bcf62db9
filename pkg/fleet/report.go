package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/text"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// report gathers problems.
type report struct {
	entries []reportEntry
	index   map[Problem]int
	// foreign holds problems with files that may be somebody else's.
	foreign []foreignProblems
	// unreadWords holds the words of what could not be read. A name among them
	// may well exist, so it is not reported as unknown. Add words only beside an
	// error, or a fleet could pass with checks left out.
	unreadWords map[string]bool
}

// reportEntry is one mistake. One line of CUE can make it in many documents.
type reportEntry struct {
	Problem
	first, last *source
	others      int
}

func (r *report) record(s *source, p Problem) {
	if i, seen := r.index[p]; seen {
		if entry := &r.entries[i]; entry.last != s {
			entry.last, entry.others = s, entry.others+1
		}
		return
	}
	if r.index == nil {
		r.index = map[Problem]int{}
	}
	r.index[p] = len(r.entries)
	r.entries = append(r.entries, reportEntry{Problem: p, first: s, last: s})
}

// add records errors about a document, or about none if s is nil.
func (r *report) add(s *source, problems ...document.Problem) {
	for _, p := range problems {
		r.record(s, Problem{Position: p.Position, Message: p.Message})
	}
}

func (r *report) fail(s *source, at text.Position, format string, args ...any) {
	r.record(s, Problem{Position: at, Message: fmt.Sprintf(format, args...)})
}

func (r *report) warn(s *source, at text.Position, format string, args ...any) {
	r.record(s, Problem{Position: at, Message: fmt.Sprintf(format, args...), Warning: true})
}

func (r *report) unread(text string) {
	if r.unreadWords == nil {
		r.unreadWords = map[string]bool{}
	}
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return c != '-' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		r.unreadWords[strings.ToLower(word)] = true
	}
}

// mayExist reports whether a kind or a name occurs in what could not be read.
func (r *report) mayExist(word string) bool { return r.unreadWords[strings.ToLower(word)] }

func (r *report) problems() Problems {
	var problems Problems
	for _, entry := range r.entries {
		switch {
		case entry.first != nil && entry.others > 0:
			entry.Message = fmt.Sprintf("%s and %d more: %s", entry.first, entry.others, entry.Message)
		case entry.first != nil:
			entry.Message = fmt.Sprintf("%s: %s", entry.first, entry.Message)
		}
		entry.Message = phrase.OneLine(entry.Message)
		problems = append(problems, entry.Problem)
	}
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return problems
}

// some lists the first few of many names.
func some(names []string) string {
	const shown = 5
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-shown)
	}
	return strings.Join(quoted, ", ")
}
