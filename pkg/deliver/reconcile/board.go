package reconcile

import (
	"maps"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

// Standing is how a cluster stands, as far as one reconciler knows.
type Standing struct {
	Revision string
	Status   state.Status
	// Held is true while this reconciler holds the cluster's Lease.
	Held bool
	// holder is the other reconciler that holds it, and passOn tells that one to poll.
	holder string
	passOn chan struct{}
	// unready outlasts a suspension, and review says whether a revision keeps its cause.
	unready state.Reason
	review  review
	// settling is true once Apply has begun on the cluster, and final once it has done all that it will.
	settling, final bool
}

// Poll is the outcome of the last look at Git.
type Poll struct {
	Began time.Time
	// Problem says why the last good revision is not known to be the newest.
	Problem string
	// CutOff is true when Git could not be read, and false for a commit that does not validate.
	CutOff bool
}

// view is the part of the board that is the same for every cluster.
type view struct {
	poll Poll
	// revision is the last good one, or nil. confirmed is the start of the last poll that led to it.
	revision   *revision
	confirmed  time.Time
	membership *membership
	// homes is replaced, never changed.
	homes map[string]*homeReading
}

// board is all that a reconciler's goroutines share.
type board struct {
	mu       sync.Mutex
	view     view
	clusters map[string]Standing
	changed  chan struct{}
	// moved has a channel for each standing that somebody follows. With one for
	// all, each cluster's news would wake every other cluster's worker.
	moved map[string]chan struct{}
}

func newBoard() *board {
	return &board{clusters: map[string]Standing{}, changed: make(chan struct{}), moved: map[string]chan struct{}{}}
}

// look returns the view, and a channel that closes at its next change.
func (b *board) look() (view, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.view, b.changed
}

func (b *board) update(change func(*view)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.view)
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *board) standing(name string) Standing {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.clusters[name]
}

// follow returns a standing, and a channel that closes when it is next posted.
func (b *board) follow(name string) (Standing, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.moved[name] == nil {
		b.moved[name] = make(chan struct{})
	}
	return b.clusters[name], b.moved[name]
}

func (b *board) post(name string, change func(*Standing)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	standing := b.clusters[name]
	change(&standing)
	b.clusters[name] = standing
	b.wake(name)
}

func (b *board) remove(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.clusters, name)
	b.wake(name)
}

func (b *board) wake(name string) {
	if moved := b.moved[name]; moved != nil {
		close(moved)
		delete(b.moved, name)
	}
}

// Standings returns the last poll, and how each cluster stands.
func (r *Reconciler) Standings() (Poll, map[string]Standing) {
	r.board.mu.Lock()
	defer r.board.mu.Unlock()
	return r.board.view.poll, maps.Clone(r.board.clusters)
}
