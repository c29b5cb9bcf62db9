package reconcile

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/decide"
)

// ClusterStatus is what one reconciler knows of a cluster.
type ClusterStatus struct {
	decide.Progress
	// Held is true while this reconciler holds the cluster's Lease.
	Held bool
	// holder is the other reconciler that holds it, and forwardPoll tells that one to poll.
	holder      string
	forwardPoll chan struct{}
	// session is the worker's connection, while it has one.
	session *Connection
	// begun is true once Apply has a built proposal for the cluster.
	begun bool
	// version is that of the shared state at the last update.
	version uint64
}

// view is the part of the shared state that is the same for every cluster.
type view struct {
	poll decide.Poll
	// rejection is zero unless Git's newest revision, as last read, cannot be used.
	rejection Rejection
	// revision is the last good one, or nil. confirmed is the start of the last poll that led to it.
	revision   *revision
	confirmed  time.Time
	membership *membership
	// homes and rolledBack are replaced, never changed.
	homes map[string]*homeReading
	// rolledBack names the clusters where an App has failed and been rolled back.
	rolledBack []string
}

func (v view) git() decide.Git {
	git := decide.Git{Poll: v.poll}
	if v.revision != nil {
		git.Revision = v.revision.name
	}
	return git
}

// sharedState is all that a reconciler's goroutines share.
type sharedState struct {
	mu          sync.Mutex
	current     view
	viewChanged chan struct{}
	// polled closes with viewChanged, and when the view is only confirmed.
	polled   chan struct{}
	clusters map[string]ClusterStatus
	// updates counts the updates of all clusters.
	updates uint64
	// waiters is by cluster. With one channel for all, each cluster's news would wake every other's worker.
	waiters map[string][]chan<- struct{}
}

func newSharedState() *sharedState {
	return &sharedState{clusters: map[string]ClusterStatus{}, viewChanged: make(chan struct{}), polled: make(chan struct{}), waiters: map[string][]chan<- struct{}{}}
}

// view returns the view, and a channel that closes at its next update.
func (s *sharedState) view() (view, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current, s.viewChanged
}

// viewOfEachPoll is view for those who wait for a poll, whatever it finds.
func (s *sharedState) viewOfEachPoll() (view, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current, s.polled
}

// confirm notes a poll that found all as it was. It leaves the clusters asleep.
func (s *sharedState) confirm(began time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current.poll.Began, s.current.confirmed = began, began
	broadcast(&s.polled)
}

func (s *sharedState) updateView(change func(*view)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.current)
	s.wakeAll()
}

func (s *sharedState) wakeAll() {
	broadcast(&s.viewChanged)
	broadcast(&s.polled)
}

func broadcast(to *chan struct{}) {
	close(*to)
	*to = make(chan struct{})
}

func (s *sharedState) status(name string) ClusterStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clusters[name]
}

func (s *sharedState) progress(name string) decide.Progress { return s.status(name).Progress }

func (s *sharedState) version() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.updates
}

// notify signals wake when one of some clusters is next updated, or now if one has been since a version.
func (s *sharedState) notify(wake chan<- struct{}, since uint64, names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		if s.clusters[name].version > since {
			signal(wake)
		} else if !slices.Contains(s.waiters[name], wake) {
			s.waiters[name] = append(s.waiters[name], wake)
		}
	}
}

// nextUpdate returns a channel that is signalled when a cluster is next updated.
func (s *sharedState) nextUpdate(name string) <-chan struct{} {
	wake := make(chan struct{}, 1)
	s.notify(wake, s.version(), name)
	return wake
}

func (s *sharedState) update(name string, change func(*ClusterStatus)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.clusters[name]
	before := status.OwnRollbacks()
	change(&status)
	// A rollback is rare, and any cluster of its wave may have to follow it.
	if after := status.OwnRollbacks(); !slices.Equal(before, after) {
		s.current.rolledBack = slices.DeleteFunc(slices.Clone(s.current.rolledBack), func(other string) bool { return other == name })
		if len(after) > 0 {
			s.current.rolledBack = append(s.current.rolledBack, name)
		}
		s.wakeAll()
	}
	s.updates++
	status.version = s.updates
	s.clusters[name] = status
	s.wakeWaiters(name)
}

// publish is the update of a cluster by the holder of its Lease. It reports whether that was news.
func (s *sharedState) publish(name string, progress decide.Progress, begun bool) bool {
	was := s.status(name)
	progress.Review, progress.Final = was.Review, was.Final
	if was.begun == begun && reflect.DeepEqual(was.Progress, progress) {
		return false
	}
	s.update(name, func(status *ClusterStatus) {
		progress.Review = status.Review
		status.Progress, status.begun = progress, begun
	})
	return true
}

func (s *sharedState) remove(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clusters, name)
	s.wakeWaiters(name)
}

func (s *sharedState) wakeWaiters(name string) {
	for _, wake := range s.waiters[name] {
		signal(wake)
	}
	delete(s.waiters, name)
}

// Statuses returns the last poll, and what is known of each cluster.
func (r *Reconciler) Statuses() (decide.Poll, map[string]ClusterStatus) {
	r.shared.mu.Lock()
	defer r.shared.mu.Unlock()
	return r.shared.current.poll, maps.Clone(r.shared.clusters)
}
