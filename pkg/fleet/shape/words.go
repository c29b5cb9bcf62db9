package shape

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
)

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
	case s.Bounds != nil:
		return s.boundWords()
	case s.Type == document.Bool:
		return "true or false"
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
