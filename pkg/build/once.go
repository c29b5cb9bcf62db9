package build

import (
	"context"
	"sync"
	"time"
)

// once computes each key's value one time, however many callers ask. An error is
// not kept, so one caller's cancelled context does not fail the others.
type once[V any] struct {
	mu    sync.Mutex
	cells map[string]*cell[V]
}

type cell[V any] struct {
	busy  chan struct{}
	done  bool
	value V
	at    time.Time
}

func (o *once[V]) get(ctx context.Context, key string, compute func() (V, error)) (V, error) {
	o.mu.Lock()
	if o.cells == nil {
		o.cells = map[string]*cell[V]{}
	}
	c := o.cells[key]
	if c == nil {
		c = &cell[V]{busy: make(chan struct{}, 1)}
		o.cells[key] = c
	}
	o.mu.Unlock()

	var none V
	select {
	case c.busy <- struct{}{}:
		defer func() { <-c.busy }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if !c.done {
		value, err := compute()
		if err != nil {
			return none, err
		}
		c.value, c.done, c.at = value, true, time.Now()
	}
	return c.value, nil
}

// forget drops the chosen values of those that were computed by some time.
func (o *once[V]) forget(by time.Time, chosen func(V) bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, c := range o.cells {
		select {
		case c.busy <- struct{}{}:
			c.done = c.done && (c.at.After(by) || !chosen(c.value))
			<-c.busy
		default:
		}
	}
}

// now is get for a value that is worked out at once, and cannot fail.
func (o *once[V]) now(key string, compute func() V) V {
	value, _ := o.get(context.Background(), key, func() (V, error) { return compute(), nil })
	return value
}
