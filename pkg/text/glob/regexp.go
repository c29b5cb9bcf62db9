package glob

import "strings"

// Regexp returns an RE2 expression for the names that a pattern matches. Unlike
// Match, it does not leave out the Reserved ones.
func Regexp(pattern string) string {
	var expression strings.Builder
	for _, s := range steps(pattern) {
		switch {
		case s.repeats:
			expression.WriteString(".*")
		case s.takes == alphabet:
			expression.WriteString(".")
		case s.takes == "":
			return "^$"
		case len(s.takes) == 1:
			expression.WriteString(s.takes)
		default:
			expression.WriteString("[" + strings.ReplaceAll(s.takes, "-", `\-`) + "]")
		}
	}
	return "^" + expression.String() + "$"
}
