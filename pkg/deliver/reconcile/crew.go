package reconcile

import (
	"context"
	"sync"
)

// crew runs one goroutine for each named job, as jobs come, change and go.
type crew[Job comparable] struct {
	lifetime context.Context
	work     func(context.Context, Job)
	hands    map[string]*hand[Job]
	running  sync.WaitGroup
}

type hand[Job comparable] struct {
	job       Job
	dismissed bool
	stop      context.CancelFunc
	done      chan struct{}
}

func newCrew[Job comparable](lifetime context.Context, work func(context.Context, Job)) *crew[Job] {
	return &crew[Job]{lifetime: lifetime, work: work, hands: map[string]*hand[Job]{}}
}

// staff never waits: a job's goroutine waits for the one that had its name before.
func (c *crew[Job]) staff(jobs map[string]Job) {
	for name, h := range c.hands {
		if job, stays := jobs[name]; !stays || job != h.job {
			h.dismissed = true
			h.stop()
		}
	}
	for name, job := range jobs {
		before := c.hands[name]
		if before != nil && !before.dismissed {
			continue
		}
		ctx, stop := context.WithCancel(c.lifetime)
		h := &hand[Job]{job: job, stop: stop, done: make(chan struct{})}
		c.hands[name] = h
		c.running.Go(func() {
			defer close(h.done)
			if before != nil {
				<-before.done
			}
			c.work(ctx, job)
		})
	}
}

func (c *crew[Job]) wait() { c.running.Wait() }
