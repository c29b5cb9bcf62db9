package link

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/exclave-dev/exclave/pkg/kube"
)

const (
	conflictPause                   = 200 * time.Millisecond
	shortestBackoff, longestBackoff = 50 * time.Millisecond, 30 * time.Second
)

// Controller works on keys, never on one key twice at once, and retries with backoff.
type Controller[K comparable] struct {
	Name    string
	Workers int
	// Watch starts whatever adds keys to the queue. Work begins when it returns.
	Watch func(context.Context, *Queue[K])
	// Sync brings one key up to date. It returns when to look again, or zero.
	Sync func(context.Context, K) (time.Duration, error)
}

// Run works until ctx ends.
func (c Controller[K]) Run(ctx context.Context, l *Link) error {
	queue := &Queue[K]{opened: make(chan priorityqueue.PriorityQueue[K], 1), open: func() priorityqueue.PriorityQueue[K] {
		return priorityqueue.New(c.Name, func(options *priorityqueue.Opts[K]) {
			options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[K](shortestBackoff, longestBackoff)
		})
	}}
	defer queue.end()
	c.Watch(ctx, queue)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case keys := <-queue.opened:
			if err := c.workUntilIdle(ctx, l, queue, keys); err != nil {
				return err
			}
		}
	}
	return nil
}

// workUntilIdle shuts keys down when it returns.
func (c Controller[K]) workUntilIdle(ctx context.Context, l *Link, queue *Queue[K], keys priorityqueue.PriorityQueue[K]) error {
	active := l.ActiveWorkers.WithLabelValues(c.Name)
	work, err := controller.NewTypedUnmanaged(c.Name, controller.TypedOptions[K]{
		SkipNameValidation:      new(true),
		MaxConcurrentReconciles: c.Workers,
		ReconciliationTimeout:   time.Minute,
		NewQueue:                func(string, workqueue.TypedRateLimiter[K]) workqueue.TypedRateLimitingInterface[K] { return keys },
		Logger:                  logr.FromSlogHandler(l.Log.Handler()).V(1),
		Reconciler: reconcile.TypedFunc[K](func(syncCtx context.Context, key K) (reconcile.Result, error) {
			active.Inc()
			defer active.Dec()
			// A sync that fails, or panics, is tried again with backoff.
			end, again := queue.begin(), longestBackoff
			defer func() { end(again) }()
			after, err := c.Sync(syncCtx, key)
			switch {
			case err == nil || ctx.Err() != nil: // Work that a shutdown cuts short has not failed.
				again = after
			case apierrors.IsConflict(err): // The cache was behind, and will soon catch up.
				again = conflictPause
			default:
				return reconcile.Result{}, err
			}
			return reconcile.Result{RequeueAfter: again}, nil
		}),
	})
	if err != nil {
		keys.ShutDown()
		return err
	}
	var checking sync.WaitGroup
	defer checking.Wait()
	working, stop := context.WithCancel(ctx)
	defer stop()
	checking.Go(func() {
		for kube.Pause(working, idleCheck) {
			if queue.closeIfIdle() {
				stop()
			}
		}
	})
	return work.Start(working)
}
