package reconcile

import "time"

// backoff spaces out the tries of a build that fails through no fault of its commit.
type backoff struct{ delay time.Duration }

func (b *backoff) next() time.Duration {
	b.delay = min(max(2*b.delay, patience), 10*time.Minute)
	return b.delay
}
