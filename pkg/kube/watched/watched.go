// Package watched holds a value that goroutines can wait on.
package watched

import (
	"context"
	"sync"
)

// Value is a value whose changes can be waited for. Its zero value is ready to use.
type Value[T comparable] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{}
}

// Get returns the value, and a channel that is closed when it next changes.
func (w *Value[T]) Get() (T, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	return w.value, w.changed
}

// Set stores a value, and reports whether it differs from the last.
func (w *Value[T]) Set(value T) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.value == value {
		return false
	}
	w.value = value
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
	return true
}

// Each calls run with the value, and again after each change. The context that
// run gets ends when its value is out of date. An error from before then ends Each.
func (w *Value[T]) Each(ctx context.Context, run func(context.Context, T) error) error {
	for ctx.Err() == nil {
		value, changed := w.Get()
		current, cancel := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() {
			select {
			case <-changed:
				cancel()
			case <-current.Done():
			}
		})
		err := run(current, value)
		failed := err != nil && current.Err() == nil
		if failed {
			cancel()
		}
		watcher.Wait()
		cancel()
		if failed {
			return err
		}
	}
	return nil
}

// Await waits until all the channels are closed, and reports false if ctx ends first.
func Await(ctx context.Context, channels ...<-chan struct{}) bool {
	for _, channel := range channels {
		select {
		case <-channel:
		case <-ctx.Done():
			return false
		}
	}
	return true
}
