package reconcile

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// backoff doubles from first to longest. Its jitter keeps many clusters' retries apart.
func backoff(first, longest time.Duration) wait.Backoff {
	return wait.Backoff{Duration: first, Factor: 2, Jitter: 0.2, Cap: longest, Steps: math.MaxInt}
}

// buildBackoff spaces out the tries of a build that fails through no fault of its commit.
func buildBackoff() wait.Backoff { return backoff(2*time.Second, 10*time.Minute) }

// signal never waits: a channel of one says that there is something to look at.
func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func await(ctx context.Context, signalled <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-signalled:
	}
}
