package document

import (
	"bytes"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/exclave-dev/exclave/pkg/text"
)

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// explainSyntax places a parser's error and says what to do. The parser names
// the line where the enclosing block starts, so the culprit is found as the
// first line with which the section fails in the same way.
func explainSyntax(section []byte, err error) Problem {
	lines := slices.Collect(bytes.Lines(section))
	ends := make([]int, len(lines))
	for i, end := 0, 0; i < len(lines); i++ {
		end += len(lines[i])
		ends[i] = end
	}
	cause := parserPrefix.ReplaceAllString(err.Error(), "")
	culprit := sort.Search(len(lines)-1, func(i int) bool {
		_, partial := parse(section[:ends[i]])
		return partial != nil && partial.Error() == err.Error()
	})
	line := string(lines[culprit])
	indent := len(line) - len(strings.TrimLeft(line, " \t"))
	if tab := strings.IndexByte(line[:indent], '\t'); tab >= 0 && (strings.Contains(cause, "tab") || strings.Contains(cause, "any token")) {
		return Problem{text.Position{Line: culprit + 1, Column: tab + 1}, "a tab indents this line, and YAML allows only spaces; replace it"}
	}
	if strings.HasPrefix(line, "```") {
		return Problem{text.Position{Line: culprit + 1, Column: 1}, "this line is Markdown's code fence; remove it"}
	}
	// These read as the start of a longer value, so the parser may stumble a line or two later.
	for i := max(culprit-2, 0); i <= culprit; i++ {
		if before, _, found := bytes.Cut(lines[i], []byte("\u00a0")); found {
			return Problem{text.Position{Line: i + 1, Column: utf8.RuneCount(before) + 1}, "this is a no-break space (U+00A0), which is not read as a space; retype it"}
		}
		if before, _, found := bytes.Cut(lines[i], []byte("//")); found && len(bytes.TrimSpace(before)) == 0 {
			return Problem{text.Position{Line: i + 1, Column: len(before) + 1}, "// starts no comment in YAML or JSON; remove the line, or in YAML start it with #"}
		}
	}
	return Problem{text.Position{Line: culprit + 1, Column: indent + 1}, advice(cause, section)}
}

func advice(cause string, section []byte) string {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(cause, part) })
	}
	switch {
	case bytes.Contains(section, []byte("\n<<<<<<< ")) || bytes.HasPrefix(section, []byte("<<<<<<< ")):
		return "this document has Git's conflict markers (<<<<<<<); finish the merge"
	case has("expected key", "expected '-'"):
		return "invalid YAML: this line does not fit the ones above; check its indentation and quotes"
	case has("mapping values are not allowed"):
		return "invalid YAML: a ':' is out of place; check the indentation and the ':' of the line above, or put the value in quotes"
	case has("expected ':'"):
		return "invalid YAML: this line has no key; write it as 'key: value', with a space after the ':'"
	case has("expected ',' or ']'"):
		return "invalid YAML: a list lacks a ',' or its closing ']'"
	case has("expected ',' or '}'"):
		return "invalid YAML: a mapping lacks a ',' or its closing '}'"
	case has("unexpected end of stream", "unexpected document indicator"):
		return "invalid YAML: a quote is never closed"
	case has("unknown anchor", "alphabetic or numeric"):
		// The parser's text repeats the value, which may be a password.
		return "invalid YAML: a value that starts with * is an alias, and needs an anchor (&) earlier in its document; put a glob or other text in quotes"
	case has("cannot start any token"):
		return "invalid YAML: a value starts with a reserved character, such as @, ` or %; put it in quotes"
	case has("exceeded max depth"):
		return "the document is nested deeper than the limit of 10,000 levels"
	default:
		return "invalid YAML: " + cause
	}
}
