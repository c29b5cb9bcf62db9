package reconcile

import (
	"context"
	"sync"
)

// workerSet runs one goroutine for each named job, as jobs come, change and go.
type workerSet[Job comparable] struct {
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

func newWorkerSet[Job comparable](lifetime context.Context, work func(context.Context, Job)) *workerSet[Job] {
	return &workerSet[Job]{lifetime: lifetime, work: work, workers: map[string]*runningJob[Job]{}}
}

// set never waits: a job's goroutine waits for the one that had its name before.
func (s *workerSet[Job]) set(jobs map[string]Job) {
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

func (s *workerSet[Job]) wait() { s.running.Wait() }
