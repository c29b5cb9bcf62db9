// Package phrase words the small things that several commands print.
package phrase

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// OneLine spells out control characters, so that a repository's text can neither
// start a line of its own nor steer the terminal.
func OneLine(text string) string {
	var line strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}

// Count is a number with its noun: "1 cluster", "3 clusters".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
