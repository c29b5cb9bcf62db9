package reconcile

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func TestPacer(t *testing.T) {
	const clusters = 100
	for name, c := range map[string]struct {
		// busyFor is how long the processor is behind, and want how long the whole line takes.
		busyFor, want time.Duration
	}{
		"an idle processor holds nobody":        {0, 0},
		"the line goes once it has caught up":   {250 * time.Millisecond, 250 * time.Millisecond},
		"the line moves if it never catches up": {time.Hour, clusters * longestHold},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, began := newPacer(), time.Now()
				p.runnable = func() uint64 {
					if time.Since(began) < c.busyFor {
						return mostRunnable + 1
					}
					return mostRunnable
				}
				var line sync.WaitGroup
				for range clusters {
					line.Go(func() { p.wait(t.Context(), nil) })
				}
				line.Wait()
				if took := time.Since(began); took != c.want {
					t.Errorf("the line took %s, want %s", took, c.want)
				}
			})
		})
	}
}

func TestFirstDialsAreSpacedOut(t *testing.T) {
	for clusters, want := range map[int]time.Duration{dialBurst: 0, 2000: 19 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			p, began := newPacer(), time.Now()
			p.runnable = func() uint64 { return 0 }
			var line sync.WaitGroup
			for range clusters {
				line.Go(func() { p.waitForFirstDial(t.Context()) })
			}
			synctest.Wait()
			p.wait(t.Context(), nil)
			if took := time.Since(began); took != 0 {
				t.Errorf("a cluster that is connected waited %s for the dials", took)
			}
			line.Wait()
			if took := time.Since(began); took != want {
				t.Errorf("%d dials took %s, want %s", clusters, took, want)
			}
		})
	}
}

func TestALongLineIsBoundedAndRedialsAreApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const clusters = 2000
		p, began := newPacer(), time.Now()
		p.runnable = func() uint64 { return mostRunnable + 1 }
		var line sync.WaitGroup
		for range clusters {
			line.Go(func() { p.waitToRedial(t.Context()) })
		}
		synctest.Wait()
		p.wait(t.Context(), nil)
		if took := time.Since(began); took != longestHold {
			t.Errorf("a healthy cluster waited %s behind those that are out of reach", took)
		}
		for range clusters {
			line.Go(func() { p.wait(t.Context(), nil) })
		}
		line.Wait()
		if took := time.Since(began); took > overdue+clusters*overdueHold {
			t.Errorf("the lines took %s", took)
		}
	})
}

func TestUrgentWorkLeavesTheLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPacer(), time.Now()
		p.runnable = func() uint64 { return mostRunnable + 1 }
		var line sync.WaitGroup
		defer line.Wait()
		line.Go(func() { p.wait(t.Context(), nil) })
		synctest.Wait()
		drifted := make(chan struct{}, 1)
		signal(drifted)
		p.wait(t.Context(), drifted)
		if took := time.Since(began); took != 0 {
			t.Errorf("it waited %s", took)
		}
	})
}

// A cluster that does not answer is a goroutine that waits, and only those that want the processor count.
func TestOnlyRunnableGoroutinesCount(t *testing.T) {
	var goroutines sync.WaitGroup
	defer goroutines.Wait()
	var over atomic.Bool
	defer over.Store(true)
	answer, many := make(chan struct{}), 4*mostRunnable+runtime.GOMAXPROCS(0)
	for range many {
		goroutines.Go(func() {
			<-answer
			for !over.Load() {
				runtime.Gosched()
			}
		})
	}
	comesTo := func(holds func(uint64) bool) bool {
		return wait.PollUntilContextTimeout(t.Context(), time.Millisecond, 10*time.Second, true, func(context.Context) (bool, error) { return holds(runnableGoroutines()), nil }) == nil
	}
	if !comesTo(func(n uint64) bool { return n <= mostRunnable }) {
		t.Errorf("%d goroutines that wait are counted", many)
	}
	close(answer)
	if !comesTo(func(n uint64) bool { return n > mostRunnable }) {
		t.Errorf("%d busy goroutines are not counted", many)
	}
}
