package install

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// parallel is how many clusters are worked on at once.
const parallel = 16

func inParallel[T any](items []T, work func(i int, item T)) {
	var workers errgroup.Group
	workers.SetLimit(parallel)
	for i, item := range items {
		workers.Go(func() error { work(i, item); return nil })
	}
	_ = workers.Wait()
}

func within(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("timed out after %s", limit))
	defer cancel()
	return work(ctx)
}

// poll calls check until it fails or names nothing that it waits for. When ctx ends, the error names the last thing.
func poll(ctx context.Context, check func() (waitingFor string, err error)) error {
	var last string
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.2, Cap: time.Second, Steps: math.MaxInt}
	for {
		waitingFor, err := check()
		switch {
		case ctx.Err() != nil && last != "":
			return fmt.Errorf("%w: %s", context.Cause(ctx), last)
		case err != nil || waitingFor == "":
			return err
		}
		last = waitingFor
		kube.Pause(ctx, backoff.Step())
	}
}
