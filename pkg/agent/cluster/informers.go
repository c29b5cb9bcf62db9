// Package cluster holds the agent's caches of a cluster's objects, which all links share.
package cluster

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/slim"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// linger keeps an informer through the moment in which a link takes a new config.
const linger = 5 * time.Second

// Informers holds one informer for each thing that is watched in each cluster,
// however many links watch it. An informer borrows the connection of any of them.
type Informers struct {
	mu      sync.Mutex
	entries map[informerKey]*entry
	running sync.WaitGroup
}

type informerKey struct{ cluster, name string }

type entry struct {
	store *store
	stop  context.CancelFunc
	// problem is why the last list or watch could not start.
	problem watched.Value[string]
	// unlisted is true while a source that is EmptyIfForbidden is empty for that reason.
	unlisted atomic.Bool
	// forbidden is true from a request that the cluster forbids until a watch starts.
	forbidden atomic.Bool
	// logged is true from an error in the log until a watch starts.
	logged           atomic.Bool
	emptyIfForbidden bool

	mu    sync.Mutex
	users []*kube.Connection
	turn  int
}

// Close stops every informer and waits for them.
func (i *Informers) Close() {
	i.mu.Lock()
	for _, e := range i.entries {
		e.stop()
	}
	i.mu.Unlock()
	i.running.Wait()
}

// Open returns the cache of a source, which is kept current until ctx ends.
func Open[T any](ctx context.Context, i *Informers, c *kube.Connection, source Source) *Cache[T] {
	i.mu.Lock()
	defer i.mu.Unlock()
	key := informerKey{c.Name, source.Name}
	e := i.entries[key]
	if e == nil {
		e = i.start(ctx, key, source)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.users = append(e.users, c)
	context.AfterFunc(ctx, func() {
		time.AfterFunc(linger, func() { i.release(key, e, c) })
	})
	return &Cache[T]{entry: e}
}

func (i *Informers) start(ctx context.Context, key informerKey, source Source) *entry {
	e := &entry{store: newStore(source, &i.running), emptyIfForbidden: source.EmptyIfForbidden}
	ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	i.running.Go(func() {
		e.follower(source).run(ctx, func(err error) { e.logFirstError(ctx, key, err) })
	})
	if i.entries == nil {
		i.entries = map[informerKey]*entry{}
	}
	i.entries[key] = e
	return e
}

// logFirstError leaves out the retries, and a cut, which would otherwise be logged by every watch that it ends.
func (e *entry) logFirstError(ctx context.Context, key informerKey, err error) {
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || errors.Is(err, errWatchEnded) {
		return
	}
	if !e.logged.Swap(true) {
		klog.FromContext(ctx).Error(err, "cannot watch, and will keep trying", "what", key.cluster+" "+key.name)
	}
}

func (i *Informers) release(key informerKey, e *entry, c *kube.Connection) {
	i.mu.Lock()
	defer i.mu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	at := slices.Index(e.users, c)
	e.users = slices.Delete(e.users, at, at+1)
	if len(e.users) == 0 {
		e.stop()
		delete(i.entries, key)
	}
}

func (e *entry) follower(source Source) *follower {
	return &follower{
		example: source.Example, store: e.store,
		list: func(ctx context.Context) (runtime.Object, error) {
			list, err := slim.List(e.store.slimListed, func(options metav1.ListOptions) (runtime.Object, error) { return borrow(ctx, e, options, source.List) })
			forbidden := source.EmptyIfForbidden && apierrors.IsForbidden(err)
			if forbidden || err == nil {
				e.unlisted.Store(forbidden)
			}
			if forbidden {
				return &metainternalversion.List{}, nil
			}
			return list, err
		},
		watch: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if e.unlisted.Load() {
				return nil, e.awaitRight(ctx, source)
			}
			events, err := borrow(ctx, e, options, source.Watch)
			if err == nil {
				e.unlisted.Store(false)
				e.forbidden.Store(false)
				e.logged.Store(false)
			}
			return events, err
		},
	}
}

// awaitRight returns, once a source may be listed, the error that has an informer list again.
func (e *entry) awaitRight(ctx context.Context, source Source) error {
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 1.25, Jitter: 0.2, Cap: 10 * time.Second, Steps: math.MaxInt}
	err := backoff.DelayFunc().Until(ctx, false, true, func(ctx context.Context) (bool, error) {
		_, err := borrow(ctx, e, metav1.ListOptions{Limit: 1}, source.List)
		return !apierrors.IsForbidden(err), nil
	})
	if err != nil {
		return err
	}
	return apierrors.NewResourceExpired("it may be listed now")
}

// borrow makes a request over a connection that is up. It waits for one, since
// failures would build a backoff that outlasts the cut.
func borrow[T any](ctx context.Context, e *entry, options metav1.ListOptions,
	request func(context.Context, *kube.Connection, metav1.ListOptions) (T, error),
) (result T, err error) {
	for refusals := 0; ; {
		if c, users := e.next(); c != nil {
			result, err = request(ctx, c, options)
			switch {
			case err == nil:
				e.problem.Set("")
				return result, nil
			case apierrors.IsForbidden(err) && refusals+1 < users:
				refusals++ // Another link may have the right.
				continue
			case apierrors.IsForbidden(err):
				e.forbidden.Store(true)
				if !e.emptyIfForbidden {
					e.problem.Set(c.Name + ": " + err.Error())
				}
				return result, err
			case c.Up():
				e.problem.Set(c.Name + ": " + err.Error())
				return result, err
			}
		}
		if !kube.Pause(ctx, 100*time.Millisecond) {
			return result, ctx.Err()
		}
	}
}

// next takes the users in turn, so that one without the rights does not starve the rest.
// It also returns how many there are.
func (e *entry) next() (*kube.Connection, int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for range e.users {
		e.turn++
		if c := e.users[e.turn%len(e.users)]; c.Up() {
			return c, len(e.users)
		}
	}
	return nil, len(e.users)
}
