// Package reconcile makes clusters match Git, once or for ever. A poller reads
// Git; each cluster has a worker of its own that competes for that cluster's
// Lease, and then does what package decide says. An error is never taken
// for an empty fleet, and no cluster waits for another except by its wave.
package reconcile

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/deliver/workerset"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/lease"
	"github.com/exclave-dev/exclave/pkg/source"
)

// Options configure a Reconciler.
type Options struct {
	Source *source.Source
	// Ref is as the source was opened with, and Path is the fleet's folder.
	Ref, Path string
	Builder   *build.Builder
	Dialer    kube.Dialer
	Choice    Choice
	// Adopt takes over a cluster that holds another fleet's or cluster's name.
	Adopt bool
	// Interval is the time between polls of Git.
	Interval time.Duration
	// Timeout bounds a checkout, and how long a cluster may be unhealthy before that is a failure.
	Timeout       time.Duration
	LeaseDuration time.Duration
	Log           *slog.Logger
	Observer      Observer
}

// Observer is told what happens, from many goroutines. It must not block.
type Observer interface {
	Event(notify.Event)
	Changed(cluster string, changes []apply.Change)
	// Progress says in a few words what a cluster's worker is doing.
	Progress(cluster, doing string)
}

// Reconciler serves the chosen clusters of one source.
type Reconciler struct {
	Options
	identity string
	shared   *sharedState
	pacer    *pacer
	share    apply.Share
	polls    chan struct{}
	// mode is set by Apply, whose workers stop when their clusters are done.
	mode decide.Mode
}

// New makes a reconciler. It dials nothing.
func New(options Options) *Reconciler {
	options.Dialer = options.Dialer.ForManyClusters()
	return &Reconciler{Options: options, identity: lease.NewIdentity(), shared: newSharedState(), pacer: newPacer(), polls: make(chan struct{}, 1)}
}

// Identity is this reconciler's name in the Leases that it holds.
func (r *Reconciler) Identity() string { return r.identity }

// Poll asks for Git to be polled now, here and by the holders of the other
// clusters, since a webhook's call reaches only one reconciler of several.
func (r *Reconciler) Poll() {
	signal(r.polls)
	_, statuses := r.Statuses()
	told := map[string]bool{"": true}
	for _, known := range statuses {
		if !told[known.holder] && known.Status.Reason != state.Unreachable {
			told[known.holder] = true
			signal(known.forwardPoll)
		}
	}
}

// Run reconciles until ctx ends, and then releases its Leases.
func (r *Reconciler) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { r.FollowSource(ctx) })

	workers := workerset.New(ctx, func(ctx context.Context, m member) { r.newWorker(m).run(ctx) })
	homes := workerset.New(ctx, r.followHome)
	defer workers.Wait()
	defer homes.Wait()
	var current *membership
	for ctx.Err() == nil {
		view, changed := r.shared.view()
		if view.membership != current {
			current = view.membership
			workers.Update(current.members)
			homes.Update(current.homes)
		}
		await(ctx, changed)
	}
}

func (r *Reconciler) source() state.Source {
	location := r.Source.String()
	if absolute, err := filepath.Abs(location); err == nil && !r.Source.Remote() && !strings.HasPrefix(location, "file:") {
		location = absolute
	}
	return state.Source{Location: location, Ref: r.Ref, Path: r.Path}
}
