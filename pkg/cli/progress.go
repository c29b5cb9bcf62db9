package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// progress shows what each cluster's worker is doing: redrawn in place on a
// terminal, and elsewhere as a plain line now and then.
type progress struct {
	w       io.Writer
	quit    chan struct{}
	drawing sync.WaitGroup

	mu    sync.Mutex
	doing map[string]string
	// counts is by cluster, and then by App.
	counts map[string]map[string]changeCounts
}

func startProgress(w io.Writer) *progress {
	p := &progress{w: w, quit: make(chan struct{}), doing: map[string]string{}, counts: map[string]map[string]changeCounts{}}
	if isTerminal(w) {
		p.drawing.Go(p.redraw)
	} else {
		p.drawing.Go(p.printLines)
	}
	return p
}

func (p *progress) stop() {
	close(p.quit)
	p.drawing.Wait()
}

func (*progress) Event(notify.Event) {}

func (p *progress) Changed(cluster string, changes []apply.Change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.counts[cluster] == nil {
		p.counts[cluster] = map[string]changeCounts{}
	}
	for _, change := range changes {
		sum := p.counts[cluster][change.App]
		sum.add(change)
		p.counts[cluster][change.App] = sum
	}
}

func (p *progress) Progress(cluster, doing string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.doing[cluster] = doing
	if doing == "" {
		delete(p.doing, cluster)
	}
}

// each calls show at every tick with a line for each busy cluster.
func (p *progress) each(tick time.Duration, show func(lines []string)) {
	for ticks := time.Tick(tick); ; {
		select {
		case <-p.quit:
			return
		case <-ticks:
		}
		p.mu.Lock()
		var lines []string
		for _, cluster := range slices.Sorted(maps.Keys(p.doing)) {
			lines = append(lines, cluster+": "+phrase.OneLine(p.doing[cluster]))
		}
		p.mu.Unlock()
		show(lines)
	}
}

func (p *progress) printLines() {
	var said []string
	p.each(time.Second, func(lines []string) {
		for _, line := range lines {
			if !slices.Contains(said, line) {
				_, _ = fmt.Fprintln(p.w, line)
			}
		}
		said = lines
	})
}

func (p *progress) redraw() {
	const mostLines = 12
	spinner, frame, drawn := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), 0, 0
	erase := func() {
		if drawn > 0 {
			_, _ = fmt.Fprintf(p.w, "\x1b[%dA\x1b[J", drawn)
		}
	}
	defer erase()
	p.each(100*time.Millisecond, func(lines []string) {
		if len(lines) > mostLines {
			lines = append(lines[:mostLines], fmt.Sprintf("and %d more", len(lines)-mostLines))
		}
		// A line that wrapped could not be erased.
		width, _, _ := term.GetSize(int(p.w.(*os.File).Fd()))
		erase()
		for _, line := range lines {
			_, _ = fmt.Fprintf(p.w, "%c %s\n", spinner[frame%len(spinner)], phrase.Shorten(line, max(width-3, 20)))
		}
		frame, drawn = frame+1, len(lines)
	})
}
