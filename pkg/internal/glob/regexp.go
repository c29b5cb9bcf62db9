package glob

import "strings"

// Regexp returns an RE2 expression for the names that a pattern matches. Unlike
// Match, it does not leave out the Reserved ones.
func Regexp(pattern string) string {
	expression := "^"
	for _, s := range steps(pattern) {
		switch {
		case s.repeats:
			expression += ".*"
		case s.takes == alphabet:
			expression += "."
		case s.takes == "":
			return "^$"
		case len(s.takes) == 1:
			expression += s.takes
		default:
			expression += "[" + strings.ReplaceAll(s.takes, "-", `\-`) + "]"
		}
	}
	return expression + "$"
}
