package shape

import (
	"regexp"
	"slices"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

var (
	leadingZero  = regexp.MustCompile(`^[-+]?0[0-9_]+$`)
	notInDNSName = regexp.MustCompile(`[^a-z0-9]+`)
	// urlUser is the part of a URL that may hold a password.
	urlUser = regexp.MustCompile(`[^/\s]*:[^/\s]*@|//\S*@`)
)

// armFor returns the shape, or the alternative, that has n's type.
func (s *Shape) armFor(n *document.Node) *Shape {
	for _, arm := range s.Either {
		if arm.armFor(n) != nil {
			return arm
		}
	}
	if s.Either == nil && (s.Type == n.Kind || s.Type == document.Float && n.Kind == document.Int) {
		return s
	}
	return nil
}

// Matches reports whether a string is one that the shape allows.
func (s *Shape) Matches(text string) bool {
	match := func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) }
	miss := func(pattern *regexp.Regexp) bool { return !match(pattern) }
	return (s.Choices == nil || slices.Contains(s.Choices, text)) && s.withinBounds(&document.Node{Kind: document.String, Text: text}) &&
		!slices.ContainsFunc(s.Patterns, miss) && !slices.ContainsFunc(s.Forbidden, match)
}

func (c *checker) scalar(s *Shape, expected string, n *document.Node, name string) *document.Node {
	switch {
	case n.Kind != document.String && leadingZero.MatchString(n.Text):
		c.report(n.Position, "%s %s has a leading zero, which YAML reads as octal; remove the zero", name, n.Text)
	case n.Kind != document.String && !s.withinBounds(n):
		c.report(n.Position, "%s %s is not %s", name, n.Text, expected)
	case n.Kind != document.String || s.Matches(n.Text):
		return n
	case s.Choices != nil:
		c.report(n.Position, "%s %s is not %s%s", name, Quote(n.Text), expected, spelling.Hint(n.Text, s.Choices))
		if nearest := spelling.Nearest(n.Text, s.Choices); nearest != "" {
			return &document.Node{Position: n.Position, Kind: document.String, Text: nearest}
		}
	default:
		c.report(n.Position, "%s %s is not %s%s", name, Quote(n.Text), expected, s.respell(n.Text))
	}
	return nil
}
