// Package watched holds a value that goroutines can wait on.
package watched

import (
	"context"
	"sync"
)

// Value is a value whose changes can be waited for. Its zero value is ready to use.
type Value[T comparable] struct {
	mu    sync.Mutex
	value T
	// current ends when the value changes. It is nil until someone asks.
	current context.Context
	expire  context.CancelFunc
}

// Get returns the value, and a channel that is closed when it next changes.
func (w *Value[T]) Get() (T, <-chan struct{}) {
	value, current := w.get()
	return value, current.Done()
}

func (w *Value[T]) get() (T, context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current == nil {
		w.current, w.expire = context.WithCancel(context.Background())
	}
	return w.value, w.current
}

// Set stores a value, and reports whether it differs from the last.
func (w *Value[T]) Set(value T) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.value == value {
		return false
	}
	w.value = value
	if w.current != nil {
		w.expire()
		w.current = nil
	}
	return true
}

// Each calls run with the value, and again after each change. The context that
// run gets ends when its value is out of date. An error from before then ends Each.
func (w *Value[T]) Each(ctx context.Context, run func(context.Context, T) error) error {
	for ctx.Err() == nil {
		value, unchanged := w.get()
		current, cancel := context.WithCancel(ctx)
		forget := context.AfterFunc(unchanged, cancel)
		err := run(current, value)
		failed := err != nil && current.Err() == nil
		if !failed {
			<-current.Done()
		}
		forget()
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
