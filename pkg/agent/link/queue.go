package link

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

// idleCheck is how often a queue is looked at. One that is found idle twice in a row is closed.
const idleCheck = 4 * time.Second

// Queue holds the keys that a Controller has yet to sync.
//
// Most of a link's controllers have nothing to do for most of the time, and controller-runtime keeps
// seven goroutines and the workers for each. So its queue is opened by a key, and closed once idle.
type Queue[K comparable] struct {
	open func() priorityqueue.PriorityQueue[K]
	// opened hands each queue to the Controller.
	opened chan priorityqueue.PriorityQueue[K]

	mu sync.Mutex
	// current is nil while the queue is closed.
	current priorityqueue.PriorityQueue[K]
	ended   bool
	syncing int
	// lastDue is the latest time at which a key is, or was, due or being synced.
	lastDue time.Time
	// idleSince is when closeIfIdle began to find nothing to do.
	idleSince time.Time
}

// Add has a key synced as soon as may be.
func (q *Queue[K]) Add(key K) { q.add(priorityqueue.AddOpts{}, key) }

// AddFirst puts a key before those from Add.
func (q *Queue[K]) AddFirst(key K) { q.add(priorityqueue.AddOpts{Priority: new(1)}, key) }

// AddAfter has a key synced after that long, unless it is due sooner.
func (q *Queue[K]) AddAfter(key K, after time.Duration) {
	q.add(priorityqueue.AddOpts{After: after}, key)
}

func (q *Queue[K]) add(options priorityqueue.AddOpts, key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ended {
		return
	}
	if q.current == nil {
		q.current = q.open()
		q.opened <- q.current // The last one was taken before it could be closed.
	}
	q.expect(options.After)
	q.current.AddWithOpts(options, key)
}

func (q *Queue[K]) expect(after time.Duration) {
	if due := time.Now().Add(max(after, 0)); due.After(q.lastDue) {
		q.lastDue = due
	}
}

// begin notes that a sync runs, until the returned function is told when its key may be due again.
func (q *Queue[K]) begin() (end func(again time.Duration)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.syncing++
	return func(again time.Duration) {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.syncing--
		q.expect(again)
	}
}

// closeIfIdle needs two looks with nothing due in between, since a key may be on its way from the queue to a worker.
func (q *Queue[K]) closeIfIdle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.syncing > 0 || q.current.Len() > 0:
		return false
	case !q.idleSince.After(q.lastDue):
		q.idleSince = time.Now()
		return false
	}
	q.current = nil
	return true
}

// end drops all later keys, and a queue that no worker has had.
func (q *Queue[K]) end() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ended = true
	select {
	case unused := <-q.opened:
		unused.ShutDown()
	default:
	}
}
