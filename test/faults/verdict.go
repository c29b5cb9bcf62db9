package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Invariant is something that must hold, whatever the faults.
type Invariant string

// Violation is one case in which an invariant did not hold.
type Violation struct {
	Of   Invariant
	What string
}

// Violations are what a check found.
type Violations []Violation

// Add adds one.
func (vs *Violations) Add(of Invariant, format string, args ...any) {
	*vs = append(*vs, Violation{of, fmt.Sprintf(format, args...)})
}

// String gives the first few of each invariant.
func (vs Violations) String() string {
	const most = 8
	var text strings.Builder
	counts := map[Invariant]int{}
	for _, v := range vs {
		counts[v.Of]++
		if counts[v.Of] <= most {
			fmt.Fprintf(&text, "NOT TRUE that %s: %s\n", v.Of, v.What)
		}
	}
	return fmt.Sprintf("%s(%d in all)", &text, len(vs))
}

// Clock spells a time as the processes' logs do.
func Clock(at time.Time) string { return at.Format("15:04:05.000") }

// Tally counts the faults, and in brackets what came of them.
type Tally struct {
	mu     sync.Mutex
	counts map[string]int
}

// Add counts one.
func (t *Tally) Add(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name]++
}

// Count returns how many there have been.
func (t *Tally) Count(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[name]
}

func (t *Tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "%7d %s\n", t.counts[name], name)
	}
	return text.String()
}
