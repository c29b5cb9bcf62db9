package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

// tone is how well something is, the worst first. Each has a colour and an icon of its own.
type tone int

const (
	failed tone = iota
	unknown
	warning
	moving
	waiting
	paused
	ready
)

// String is the tone's class in the stylesheet, and the id of its icon.
func (t tone) String() string {
	return [...]string{"failed", "unknown", "warning", "moving", "waiting", "paused", "ready"}[t]
}

// word is what a count of things of this tone is called.
func (t tone) word() string {
	return [...]string{"failed", "unknown", "to check", "in progress", "waiting", "paused", "Ready"}[t]
}

func (t tone) isProblem() bool { return t <= warning }

// condition is how something stands, in one word.
type condition struct {
	Tone tone
	Word string
}

func conditionOf(reason state.Reason) condition {
	c := condition{failed, string(reason)}
	switch reason {
	case state.Ready:
		c.Tone = ready
	case state.Progressing:
		c.Tone = moving
	case state.Waiting, state.NotApplied:
		c.Tone = waiting
	case state.Suspended, state.Superseded:
		c.Tone = paused
	case state.Unknown, "":
		c = condition{unknown, string(state.Unknown)}
	default:
	}
	return c
}

// tally counts things by their tone.
type tally [ready + 1]int

func tallyOf[T any](items []T, toneOf func(T) tone) (t tally) {
	for _, item := range items {
		t[toneOf(item)]++
	}
	return t
}

func (t tally) Ready() int { return t[ready] }

// Unready is the tally of the others.
func (t tally) Unready() tally {
	t[ready] = 0
	return t
}

func (t tally) Total() (total int) {
	for _, n := range t {
		total += n
	}
	return total
}

// worst is ready for a tally of nothing.
func (t tally) worst() tone {
	if i := slices.IndexFunc(t[:], func(n int) bool { return n > 0 }); i >= 0 {
		return tone(i)
	}
	return ready
}

// share is one tone's part of a bar. X and Width are percentages.
type share struct {
	condition
	Count    int
	X, Width string
}

// Shares lays out a bar that fills from the left as things become Ready. One in a thousand is still visible.
func (t tally) Shares() (shares []share) {
	weight := func(n int) float64 { return max(float64(n), float64(min(n, 1)*t.Total())*0.03) }
	var whole, x float64
	for _, n := range t {
		whole += weight(n)
	}
	for _, of := range []tone{ready, moving, failed, warning, unknown, waiting, paused} {
		if t[of] > 0 {
			width := 100 * weight(t[of]) / whole
			shares = append(shares, share{condition{of, of.word()}, t[of], percent(x), percent(width)})
			x += width
		}
	}
	return shares
}

func (t tally) String() string {
	var parts []string
	for _, s := range t.Shares() {
		parts = append(parts, fmt.Sprintf("%d %s", s.Count, s.Word))
	}
	return strings.Join(parts, ", ")
}

func percent(n float64) string { return decimal(n, 1) + "%" }
