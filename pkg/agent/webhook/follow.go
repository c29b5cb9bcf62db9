package webhook

import (
	"context"
	"math"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// follow calls handle with each version of the object of that name,
// until ctx ends. The watch starts afresh after an error and every few minutes,
// which is also how handle learns that time has passed.
func (s *server) follow(ctx context.Context, what, name string,
	open func(context.Context, metav1.ListOptions) (watch.Interface, error), handle func(context.Context, runtime.Object) error,
) {
	once := func() error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
		defer cancel()
		watcher, err := open(ctx, metav1.ListOptions{
			FieldSelector:  "metadata.name=" + name,
			TimeoutSeconds: new(int64(9 * 60)),
			// Asking for the very latest times out where etcd sends no progress reports.
			ResourceVersion: "0",
		})
		if err != nil {
			return err
		}
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			if event.Type == watch.Error {
				return apierrors.FromObject(event.Object)
			}
			if event.Type != watch.Added && event.Type != watch.Modified {
				continue
			}
			// After a conflict, the watch brings the newer version.
			if err := handle(ctx, event.Object); err != nil && !apierrors.IsConflict(err) {
				return err
			}
		}
		return nil
	}
	backoff := wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.2, Cap: 10 * time.Second, Steps: math.MaxInt}
	for delay := backoff.DelayFunc(); ctx.Err() == nil; kube.Pause(ctx, delay()) {
		if err := once(); err == nil {
			delay = backoff.DelayFunc()
		} else if ctx.Err() == nil {
			s.Log.Warn(what+" failed, and will be tried again", "error", err)
		}
	}
}

// task owns at most one goroutine.
type task struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (t *task) restart(ctx context.Context, run func(context.Context)) {
	t.stop()
	ctx, t.cancel = context.WithCancel(ctx)
	t.running.Go(func() { run(ctx) })
}

func (t *task) stop() {
	if t.cancel != nil {
		t.cancel()
	}
	t.running.Wait()
}
