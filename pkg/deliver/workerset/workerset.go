// Package workerset runs one goroutine for each named job, as jobs come, change and go.
package workerset

import (
	"context"
	"sync"
)

// Set is the goroutines. Only one goroutine may use it.
type Set[Job comparable] struct {
	lifetime context.Context
	work     func(context.Context, Job)
	workers  map[string]*runningJob[Job]
	running  sync.WaitGroup
}

type runningJob[Job comparable] struct {
	job     Job
	stopped bool
	stop    context.CancelFunc
	done    chan struct{}
}

// New makes a set whose goroutines end with lifetime.
func New[Job comparable](lifetime context.Context, work func(context.Context, Job)) *Set[Job] {
	return &Set[Job]{lifetime: lifetime, work: work, workers: map[string]*runningJob[Job]{}}
}

// Update starts and stops goroutines to match the jobs. It never waits: a job's goroutine waits for the one that had its name before.
func (s *Set[Job]) Update(jobs map[string]Job) {
	for name, running := range s.workers {
		if job, stays := jobs[name]; !stays || job != running.job {
			running.stopped = true
			running.stop()
		}
	}
	for name, job := range jobs {
		before := s.workers[name]
		if before != nil && !before.stopped {
			continue
		}
		ctx, stop := context.WithCancel(s.lifetime)
		next := &runningJob[Job]{job: job, stop: stop, done: make(chan struct{})}
		s.workers[name] = next
		s.running.Go(func() {
			defer close(next.done)
			if before != nil {
				<-before.done
			}
			s.work(ctx, job)
		})
	}
}

// Wait returns once every goroutine has.
func (s *Set[Job]) Wait() { s.running.Wait() }
