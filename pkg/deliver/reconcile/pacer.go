package reconcile

import (
	"context"
	"runtime/metrics"
	"time"
)

const (
	// mostRunnable is a queue for the processor that a Lease's renewal passes in a fraction of a second.
	mostRunnable = 50
	// longestHold keeps the line moving, whatever it is that takes the processor.
	longestHold = 100 * time.Millisecond
	recheck     = 2 * time.Millisecond
	// After the first dialBurst clusters, at most one is dialled in each dialInterval.
	dialBurst    = 100
	dialInterval = 10 * time.Millisecond
)

// pacer holds back new work while the processor is behind. A start or a commit wakes every cluster
// at once, and Go would share the processor equally among thousands, which starves their Leases
// and has all of them half done in memory. It counts no work in progress, as a semaphore
// would, so a cluster that is slow to answer holds up no other.
type pacer struct {
	// The first in each line holds its channel. Clusters that are connected go before those that are not.
	work, dials chan struct{}
	// dialled counts the first dials. Whoever holds dials may use it.
	dialled  int
	runnable func() uint64
}

func newPacer() *pacer {
	return &pacer{work: make(chan struct{}, 1), dials: make(chan struct{}, 1), runnable: runnableGoroutines}
}

func runnableGoroutines() uint64 {
	sample := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// wait returns in the caller's turn. A signal on urgent, which may be nil, lets it leave the line.
func (p *pacer) wait(ctx context.Context, urgent <-chan struct{}) {
	select {
	case p.work <- struct{}{}:
		holdWhile(ctx, p.behind)
		<-p.work
	case <-urgent:
	case <-ctx.Done():
	}
}

// waitForFirstDial spaces out connections too, since most of what one costs comes after its first answer.
func (p *pacer) waitForFirstDial(ctx context.Context) {
	select {
	case p.dials <- struct{}{}:
		p.dialled++
		if p.dialled > dialBurst {
			pause(ctx, dialInterval)
			holdWhile(ctx, func() bool { return len(p.work) > 0 || p.behind() })
		}
		<-p.dials
	case <-ctx.Done():
	}
}

func (p *pacer) behind() bool { return p.runnable() > mostRunnable }

func holdWhile(ctx context.Context, busy func() bool) {
	for began := time.Now(); busy() && time.Since(began) < longestHold && ctx.Err() == nil; {
		pause(ctx, recheck)
	}
}
