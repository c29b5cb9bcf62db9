package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// line is the links between two boxes of the picture.
type line struct {
	from, to *node
	links    []*link
}

// edge is a line as it is drawn. Its path is in a square of 100 by 100.
type edge struct {
	Tone        tone
	Title, Href string
	Path, Width string
	// Its icon and its Label are at X and Y. The label is empty where lines are crowded.
	X, Y, Label string
}

// Marked is true of a line that carries an icon.
func (e edge) Marked() bool { return e.Tone != ready }

// LabelWidth is in pixels, and has room for the icon. Without a script the text cannot be measured.
func (e edge) LabelWidth() int { return 38 + 13*utf8.RuneCountInString(e.Label)/2 }
func (e edge) LabelStart() int { return -e.LabelWidth() / 2 }
func (e edge) TextMiddle() int { return e.LabelWidth()/2 + 8 }

// edgesOf draws each line as wide as its pods are many. The picture is as high as some rows of boxes.
func edgesOf(lines []line, rows int, q query) []edge {
	// A few pods are a thin line, even if no line has more.
	busiest := 50
	for _, l := range lines {
		busiest = max(busiest, running(l.links))
	}
	return mapped(lines, func(l line) edge {
		t, clearance := l.clearestPoint(lines)
		x, y := l.at(t)
		e := edge{
			Tone: bundleTone(l.links), Href: bundleHref(l.links, q),
			Title: fmt.Sprintf("%s lending to %s: %s", l.to.Title, l.from.Title, l.label()),
			Path:  fmt.Sprintf("M0 %.1fC50 %.1[1]f 50 %.1[2]f 100 %.1[2]f", l.from.y, l.to.y),
			Width: decimal(1.5+6*math.Sqrt(float64(running(l.links))/float64(busiest)), 1),
			X:     percent(x), Y: percent(y),
		}
		if rowHeight := 100 / float64(rows); clearance > rowHeight/2 && len(lines) <= rows*3/2 {
			e.Label = l.label()
		}
		return e
	})
}

func (l line) label() string {
	switch only := l.links[0]; {
	case len(l.links) > 1:
		return phrase.Count(len(l.links), "link") + " · " + phrase.Count(running(l.links), "pod")
	case only.Usage == nil:
		return only.Condition.Word
	case only.Fullest != nil:
		return phrase.Count(only.Pods.Running, "pod") + " · " + only.Fullest.ShortName() + " " + only.Fullest.Percent()
	}
	return phrase.Count(running(l.links), "pod")
}

// at is the point of the line's Bézier curve at t, which goes from 0 to 1.
func (l line) at(t float64) (x, y float64) {
	return 150*t*(1-t) + 100*t*t*t, l.from.y + (l.to.y-l.from.y)*t*t*(3-2*t)
}

// clearestPoint returns where the line is farthest from the others, and how far that is.
func (l line) clearestPoint(all []line) (t, clearance float64) {
	clearanceAt := func(t float64) float64 {
		_, y := l.at(t)
		least := 100.0
		for _, other := range all {
			if _, otherY := other.at(t); other.from != l.from || other.to != l.to {
				least = min(least, math.Abs(y-otherY))
			}
		}
		return least
	}
	t = slices.MaxFunc([]float64{0.5, 0.65, 0.35, 0.8, 0.2}, func(a, b float64) int { return cmp.Compare(clearanceAt(a), clearanceAt(b)) })
	return t, clearanceAt(t)
}
