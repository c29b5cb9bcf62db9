// Package explain describes a fleet for people: who lends to whom, where an App goes, and where one
// namespace can run and why. Clusters that are alike are shown once, so that a
// large fleet reads like a small one.
package explain

import (
	"fmt"
	"strings"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// Picture is a set of clusters and the links between them, ready to be drawn.
type Picture struct {
	title, summary string
	boxes          []box
	// arrows is in the order of the boxes that they leave.
	arrows []arrow
}

// box is one cluster, or several that are alike.
type box struct {
	title string
	lines []string
	// muted marks clusters that take no new pods.
	muted bool
}

type arrow struct {
	from, to int
	lines    []string
	// dashed marks a way that no pod takes.
	dashed bool
}

// bands splits the arrows by the box that they leave, and lists the boxes that have none.
func (p *Picture) bands() (bands [][]arrow, alone []box) {
	joined := map[int]bool{}
	for i, a := range p.arrows {
		if i == 0 || a.from != p.arrows[i-1].from {
			bands = append(bands, nil)
		}
		bands[len(bands)-1] = append(bands[len(bands)-1], a)
		joined[a.from], joined[a.to] = true, true
	}
	for i, b := range p.boxes {
		if !joined[i] {
			alone = append(alone, b)
		}
	}
	return bands, alone
}

// Text draws the picture as a tree for each home.
func (p *Picture) Text() string {
	var t page
	t.line("%s: %s", p.title, p.summary)
	bands, alone := p.bands()
	for _, band := range bands {
		t.line("")
		t.line("%s", p.boxes[band[0].from])
		for i, a := range band {
			branch, trunk := "├─▶", "│  "
			if i == len(band)-1 {
				branch, trunk = "└─▶", "   "
			}
			t.line("%s %s", branch, p.boxes[a.to])
			for _, line := range a.lines {
				t.line("%s   %s", trunk, line)
			}
		}
	}
	if alone != nil {
		t.line("")
		t.line("With no links:")
	}
	for _, b := range alone {
		t.line("  %s", b)
	}
	return t.String()
}

func (b box) String() string {
	if b.lines == nil {
		return b.title
	}
	return b.title + " (" + strings.Join(b.lines, "; ") + ")"
}

type page struct{ strings.Builder }

func (t *page) line(format string, args ...any) {
	t.WriteString(phrase.OneLine(fmt.Sprintf(format, args...)) + "\n")
}

// section writes lines under a title, or nothing if there are none.
func (t *page) section(title string, lines ...string) {
	for _, line := range lines {
		t.line("  %-11s %s", title, line)
		title = ""
	}
}

// some lists the first few of many names.
func some(names []string) string {
	const shown = 3
	if len(names) <= shown+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
