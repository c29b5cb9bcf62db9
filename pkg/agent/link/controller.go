package link

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Controller works on keys, never on one key twice at once, and retries with backoff.
type Controller[K comparable] struct {
	Name    string
	Workers int
	// Watch starts whatever adds keys to the queue. Work begins when it returns.
	Watch func(context.Context, priorityqueue.PriorityQueue[K])
	// Sync brings one key up to date. It returns when to look again, or zero.
	Sync func(context.Context, K) (time.Duration, error)
}

// Run works until ctx ends.
func (c Controller[K]) Run(ctx context.Context, l *Link) error {
	const conflictPause = 200 * time.Millisecond
	work, err := controller.NewTypedUnmanaged(c.Name, controller.TypedOptions[K]{
		SkipNameValidation:      new(true),
		MaxConcurrentReconciles: c.Workers,
		ReconciliationTimeout:   time.Minute,
		CacheSyncTimeout:        100 * 365 * 24 * time.Hour, // A cut may last for weeks.
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[K](50*time.Millisecond, 30*time.Second),
		Logger:                  logr.FromSlogHandler(l.Log.Handler()).V(1),
		Reconciler: reconcile.TypedFunc[K](func(syncCtx context.Context, key K) (reconcile.Result, error) {
			after, err := c.Sync(syncCtx, key)
			switch {
			case err == nil || ctx.Err() != nil:
				return reconcile.Result{RequeueAfter: after}, nil //nolint:nilerr // Work that a shutdown cuts short has not failed.
			case apierrors.IsConflict(err): // The cache was behind, and will soon catch up.
				return reconcile.Result{RequeueAfter: conflictPause}, nil
			}
			return reconcile.Result{}, err
		}),
	})
	if err != nil {
		return err
	}
	if err := work.Watch(source.TypedFunc[K](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[K]) error {
		c.Watch(ctx, queue.(priorityqueue.PriorityQueue[K]))
		return nil
	})); err != nil {
		return err
	}
	return work.Start(ctx)
}
