package apply

import "sync/atomic"

const (
	// concurrency keeps an API server busy, and well inside its fairness limits.
	concurrency = 16
	// sharedConcurrency bounds the memory of requests under way, when many clusters are written at once.
	sharedConcurrency = 1024
)

// Share divides concurrency equally among the appliers of a process that are making
// requests. Each has at least one under way, so none waits for another. Its zero value is ready to use.
type Share struct{ busy atomic.Int64 }

func (s *Share) limit() int {
	return int(min(max(sharedConcurrency/s.busy.Load(), 1), concurrency))
}

// each calls act with every number below n, side by side, and returns when all have.
func (s *Share) each(n int, act func(i int)) {
	if n == 0 {
		return
	}
	s.busy.Add(1)
	defer s.busy.Add(-1)
	done, running := make(chan struct{}, concurrency), 0
	for i := range n {
		for ; running >= s.limit(); running-- {
			<-done
		}
		running++
		go func() {
			act(i)
			done <- struct{}{}
		}()
	}
	for range running {
		<-done
	}
}
