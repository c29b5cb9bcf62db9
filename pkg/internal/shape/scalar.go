package shape

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/exclave-dev/exclave/pkg/internal/document"
	"github.com/exclave-dev/exclave/pkg/internal/spelling"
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
	return (s.Choices == nil || slices.Contains(s.Choices, text)) &&
		!slices.ContainsFunc(s.Patterns, miss) && !slices.ContainsFunc(s.Forbidden, match)
}

func (s *Shape) inRange(n *document.Node) bool {
	var value float64
	switch number := n.Value().(type) {
	case int64:
		value = float64(number)
	case float64:
		value = number
	}
	return (s.Min == nil || value >= float64(*s.Min)) && (s.Max == nil || value <= float64(*s.Max))
}

func (c *checker) scalar(s *Shape, expected string, n *document.Node, name string) *document.Node {
	switch {
	case n.Kind != document.String && leadingZero.MatchString(n.Text):
		c.report(n.Position, "%s %s has a leading zero, which YAML reads as octal; remove the zero", name, n.Text)
	case n.Kind != document.String && !s.inRange(n):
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

// respell offers a form of the text that is allowed, where there is a plain one.
func (s *Shape) respell(text string) string {
	trimmed := strings.TrimSpace(text)
	candidates := []string{trimmed}
	switch s.Name {
	case "DNSLabel", "DNSName", "NamespaceGlob":
		if lower := strings.ToLower(trimmed); !strings.ContainsAny(text, "*?[,") {
			candidates = append(candidates, lower, strings.Trim(notInDNSName.ReplaceAllString(lower, "-"), "-"))
		}
	case "RepositoryPath":
		candidates = append(candidates, strings.TrimLeft(strings.ReplaceAll(trimmed, `\`, "/"), "/"))
	case "Endpoint":
		if bare := strings.TrimPrefix(trimmed, "http://"); !strings.Contains(bare, "://") {
			candidates = append(candidates, "https://"+bare)
		}
	}
	for _, candidate := range candidates {
		if s.Matches(candidate) {
			return "; did you mean " + Quote(candidate) + "?"
		}
	}
	return ""
}

func wrongType(s *Shape, n *document.Node, name string) string {
	if n.Kind == document.Map || n.Kind == document.List {
		hint := ""
		if s.Type == document.List && s.Elem.armFor(n) != nil {
			hint = "; start each item with '- '"
		} else if s.Field("names") != nil {
			hint = "; to list names, write {names: [...]}"
		}
		return fmt.Sprintf("%s is %s, and must be %s%s", name, n.Kind, s.Words(), hint)
	}
	written := n.Text
	if n.Kind == document.String {
		written = Quote(n.Text)
	}
	message := fmt.Sprintf("%s %s is %s, and must be %s", name, written, n.Kind, s.Words())
	_, notWhole := strconv.Atoi(n.Text)
	switch word := strings.ToLower(n.Text); {
	case s.Type == document.String && s.Matches(n.Text):
		return fmt.Sprintf("%s %s is %s, and must be a string; put it in quotes: %q", name, written, n.Kind, n.Text)
	case s.Type == document.Bool && slices.Contains([]string{"true", "yes", "y", "on", "1"}, word):
		return message + "; write true, with no quotes"
	case s.Type == document.Bool && slices.Contains([]string{"false", "no", "n", "off", "0"}, word):
		return message + "; write false, with no quotes"
	case s.Type == document.Int && notWhole == nil:
		return message + "; remove the quotes"
	case s.Type == document.List && s.Elem.armFor(n) != nil:
		return fmt.Sprintf("%s; write [%s]", message, written)
	case s.Field("names") != nil:
		return fmt.Sprintf("%s; write {names: [%s]}", message, written)
	}
	return message
}

// Words says what the shape allows.
func (s *Shape) Words() string {
	switch {
	case s.Expect != "":
		return s.Expect
	case s.Either != nil:
		var arms []string
		for _, arm := range s.Either {
			arms = append(arms, arm.Words())
		}
		return strings.Join(arms, ", or ")
	case len(s.Choices) == 1:
		return s.Choices[0]
	case s.Choices != nil:
		return "one of " + strings.Join(s.Choices, ", ")
	case s.Type == document.Bool:
		return "true or false"
	case s.Type == document.Int && s.Min != nil && s.Max != nil:
		return fmt.Sprintf("a whole number from %d to %d", *s.Min, *s.Max)
	case s.Key != nil:
		return "a mapping of keys to values"
	case s.Fields != nil:
		return "a mapping with the fields " + strings.Join(s.FieldNames(), ", ")
	default:
		return s.Type.String()
	}
}

// Quote shows a user's text in a message: on one line, cut short if it is long,
// and without a URL's password.
func Quote(text string) string {
	const longest = 80
	if len(text) > 16*longest {
		text = text[:longest] + "..."
	}
	text = urlUser.ReplaceAllStringFunc(text, func(user string) string {
		if strings.HasPrefix(user, "//") {
			return "//***@"
		}
		return "***@"
	})
	if runes := []rune(text); len(runes) > longest+3 {
		text = string(runes[:longest]) + "..."
	}
	return strconv.Quote(text)
}
