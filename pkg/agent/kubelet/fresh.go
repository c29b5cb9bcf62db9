package kubelet

import (
	"context"
	"sync"
	"time"
)

// freshFor is how long a certificate or a CA is used before it is read again.
const freshFor = 10 * time.Second

// fresh holds a value that callers need and that seldom changes. It is read on
// demand, so a port that nobody calls costs no request.
type fresh[T any] struct {
	read func(context.Context) (T, error)

	mu     sync.Mutex
	value  T
	err    error
	readAt time.Time
}

func (f *fresh[T]) get(ctx context.Context) (T, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if age := time.Since(f.readAt); age > freshFor || f.err != nil && age > time.Second {
		// A caller that hangs up must not leave its error to the next.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
		defer cancel()
		f.value, f.err = f.read(ctx)
		f.readAt = time.Now()
	}
	return f.value, f.err
}
