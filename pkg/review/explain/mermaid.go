package explain

import (
	"fmt"
	"strings"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// Mermaid draws the picture as a flowchart.
func (p *Picture) Mermaid() string {
	var t page
	t.line("flowchart LR")
	if len(p.boxes) == 0 {
		t.line(`  note["%s"]`, mermaidLabel([]string{p.summary}))
	}
	for i, b := range p.boxes {
		t.line(`  c%d["%s"]`, i, mermaidLabel(append([]string{b.title}, b.lines...)))
		if b.muted {
			t.line("  style c%d stroke-dasharray:4", i)
		}
	}
	for _, a := range p.arrows {
		line := "-->"
		if a.dashed {
			line = "-.->"
		}
		t.line(`  c%d %s|"%s"| c%d`, a.from, line, mermaidLabel(a.lines), a.to)
	}
	return t.String()
}

// mermaidLabel spells out each character that Mermaid, or the Markdown and HTML
// that it allows in a label, could take for markup.
func mermaidLabel(lines []string) string {
	var label strings.Builder
	for i, line := range wrapAll(lines, 40) {
		if i > 0 {
			label.WriteString("<br>")
		}
		for _, r := range line {
			if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(" -.,:=/'", r) {
				label.WriteRune(r)
			} else {
				fmt.Fprintf(&label, "#%d;", r)
			}
		}
	}
	return label.String()
}

// wrapAll breaks lines at spaces, and inside a word that is longer than a line.
func wrapAll(lines []string, width int) []string {
	var wrapped []string
	for _, line := range lines {
		rest := []rune(phrase.OneLine(line))
		for len(rest) > width {
			end := width
			for end > 0 && rest[end] != ' ' {
				end--
			}
			if end == 0 {
				wrapped, rest = append(wrapped, string(rest[:width])), rest[width:]
			} else {
				wrapped, rest = append(wrapped, string(rest[:end])), rest[end+1:]
			}
		}
		wrapped = append(wrapped, string(rest))
	}
	return wrapped
}
