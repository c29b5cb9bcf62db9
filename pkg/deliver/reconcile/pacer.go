package reconcile

import (
	"context"
	"runtime/metrics"
	"time"

	"github.com/exclave-dev/exclave/pkg/kube"
)

const (
	// mostRunnable is a queue for the processor that a Lease's renewal passes in a fraction of a second.
	mostRunnable = 50
	// longestHold keeps the line moving, whatever it is that takes the processor.
	longestHold = 100 * time.Millisecond
	// One that has been in line for overdue is held for at most overdueHold, so a line of 2,000 takes under a minute.
	overdue     = 30 * time.Second
	overdueHold = 10 * time.Millisecond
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
	joined := time.Now()
	select {
	case p.work <- struct{}{}:
		holdWhile(ctx, holdFor(joined), p.behind)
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
			kube.Pause(ctx, dialInterval)
			holdWhile(ctx, longestHold, p.hasWork)
		}
		<-p.dials
	case <-ctx.Done():
	}
}

// waitToRedial is for a cluster that has failed. Thousands may be out of reach, and they stand in no healthy one's line.
func (p *pacer) waitToRedial(ctx context.Context) {
	joined := time.Now()
	select {
	case p.dials <- struct{}{}:
		holdWhile(ctx, holdFor(joined), p.hasWork)
		<-p.dials
	case <-ctx.Done():
	}
}

func (p *pacer) hasWork() bool { return len(p.work) > 0 || p.behind() }

func (p *pacer) behind() bool { return p.runnable() > mostRunnable }

func holdFor(joined time.Time) time.Duration {
	if time.Since(joined) >= overdue {
		return overdueHold
	}
	return longestHold
}

func holdWhile(ctx context.Context, longest time.Duration, busy func() bool) {
	for began := time.Now(); busy() && time.Since(began) < longest && ctx.Err() == nil; {
		kube.Pause(ctx, recheck)
	}
}
