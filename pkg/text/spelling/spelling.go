// Package spelling finds the word that a user most likely meant.
package spelling

import (
	"fmt"
	"strings"
)

// Nearest returns the choice that word is most likely a slip for, or "". Case,
// '-' and '_' count for nothing, and the first of equally near choices wins.
func Nearest(word string, choices []string) string {
	typed := fold(word)
	best, least := "", min(len(typed)/3, 3)+1
	for _, choice := range choices {
		meant := fold(choice)
		if max(len(typed)-len(meant), len(meant)-len(typed)) >= least {
			continue
		}
		if d := distance(typed, meant); d < least {
			best, least = choice, d
		}
	}
	return best
}

// Hint returns the end of a message that offers the nearest choice, or "".
func Hint(word string, choices []string) string {
	if nearest := Nearest(word, choices); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' {
			return -1
		}
		return r
	}, strings.ToLower(word))
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
func distance(a, b string) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		for j := range len(b) {
			change := last[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}
