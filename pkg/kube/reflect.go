package kube

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

func retryBackoff() wait.Backoff {
	return wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 6, Cap: 10 * time.Second}
}

func retryDelay() wait.DelayFunc {
	return retryBackoff().DelayWithReset(clock.RealClock{}, time.Minute)
}

// Reflect runs a reflector until ctx ends. Unlike client-go's own loop, it gives each error to failed and logs nothing.
func Reflect(ctx context.Context, source cache.ListerWatcher, example runtime.Object, store cache.ReflectorStore, failed func(error)) {
	quiet := logr.Discard()
	ctx = logr.NewContext(ctx, quiet)
	reflector := cache.NewReflectorWithOptions(source, example, store, cache.ReflectorOptions{Logger: &quiet, Backoff: new(retryBackoff())})
	_ = retryDelay().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		if err := reflector.ListAndWatchWithContext(ctx); err != nil && ctx.Err() == nil {
			failed(err)
		}
		return false, nil
	})
}
