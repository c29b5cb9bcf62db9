package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/resume"
)

// shortestWatch is the least time after which the server is asked to end a watch. That bounds how long one that has stalled goes unnoticed.
const shortestWatch = 5 * time.Minute

// errWatchEnded is the error of a watch that had started.
var errWatchEnded = errors.New("the watch has ended")

// follower keeps a store current. It does what client-go's reflector does, with one goroutine
// fewer and a shallow stack while it waits, because each link has some twenty of them.
type follower struct {
	// list returns objects that have been slimmed.
	list    func(context.Context) (runtime.Object, error)
	watch   func(context.Context, metav1.ListOptions) (watch.Interface, error)
	example runtime.Object
	store   *store
	// version is the last that the store has been given.
	version string
	guard   resume.Guard
}

// run lists again after any error, which it gives to failed.
func (f *follower) run(ctx context.Context, failed func(error)) {
	backoff := wait.Backoff{Duration: 400 * time.Millisecond, Factor: 2, Jitter: 1, Cap: 30 * time.Second, Steps: math.MaxInt}
	delay := backoff.DelayWithReset(clock.RealClock{}, 2*time.Minute)
	for {
		err := f.relist(ctx)
		for err == nil {
			// A server that is busy is not helped by a list.
			if err = f.watchOnce(ctx); apierrors.IsTooManyRequests(err) {
				kube.Pause(ctx, delay())
				err = ctx.Err()
			}
		}
		if ctx.Err() != nil {
			return
		}
		// The cluster has just answered. A pause would grow with each cut, and outlast them.
		if errors.Is(err, resume.ErrBroken) {
			continue
		}
		failed(err)
		if !kube.Pause(ctx, delay()) {
			return
		}
	}
}

func (f *follower) relist(ctx context.Context) error {
	list, err := f.list(ctx)
	if err != nil {
		return err
	}
	objects, err := meta.ExtractList(list)
	if err != nil {
		return err
	}
	f.guard.Listed()
	f.version = list.(metav1.ListInterface).GetResourceVersion()
	return f.store.replace(objects)
}

// watchOnce returns nil if the next watch can go on where this one ended.
func (f *follower) watchOnce(ctx context.Context) error {
	began := time.Now()
	events, err := f.open(ctx)
	if err != nil {
		return err
	}
	defer events.Stop()
	for heard := false; ; heard = true {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event, open := <-events.ResultChan():
			switch {
			case open:
				if err := f.take(event); err != nil {
					return err
				}
			case !heard && time.Since(began) < time.Second:
				return fmt.Errorf("%w at once", errWatchEnded)
			default:
				return nil
			}
		}
	}
}

func (f *follower) open(ctx context.Context) (events watch.Interface, err error) {
	timeout := shortestWatch + rand.N(shortestWatch)
	options := metav1.ListOptions{ResourceVersion: f.version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(timeout.Seconds()))}
	err = f.guard.Open(ctx, options, func(ctx context.Context) (err error) {
		events, err = f.watch(ctx, options)
		return err
	})
	if errors.Is(err, resume.ErrBroken) {
		events.Stop()
		return nil, err
	}
	return events, err
}

func (f *follower) take(event watch.Event) error {
	if event.Type == watch.Error {
		return fmt.Errorf("%w: %w", errWatchEnded, apierrors.FromObject(event.Object))
	}
	if reflect.TypeOf(event.Object) != reflect.TypeOf(f.example) {
		return fmt.Errorf("the watch brought a %T", event.Object)
	}
	f.version = event.Object.(metav1.Object).GetResourceVersion()
	switch event.Type {
	case watch.Added, watch.Modified:
		return f.store.update(event.Object)
	case watch.Deleted:
		return f.store.remove(event.Object)
	default:
		return nil
	}
}
