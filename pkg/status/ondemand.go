package status

import (
	"context"
	"sync"
	"time"
)

const (
	// firstAnswerWithin is how long a caller waits for a detail that nobody has asked for lately.
	firstAnswerWithin = 600 * time.Millisecond
	// keepWarmFor is how long a detail is followed after the last call.
	keepWarmFor = 30 * time.Second
	// mostDetails of one sort are followed at once. One makes way for another once it has been idle for yieldAfter.
	mostDetails = 32
	yieldAfter  = 2 * time.Second
)

// onDemand follows each detail once, however many callers ask for it, and only while some do.
type onDemand[Key comparable, Value any] struct {
	// follow calls tell with each new value, until ctx ends.
	follow  func(ctx context.Context, key Key, tell func(Value))
	changed func()
	start   chan func(context.Context)

	mu      sync.Mutex
	details map[Key]*detail[Value]
}

type detail[Value any] struct {
	asked time.Time
	// answered is closed at the first value, and dropped when nobody wants another.
	answered, dropped chan struct{}
	value             *Value
}

func newOnDemand[Key comparable, Value any](follow func(context.Context, Key, func(Value)), changed func()) *onDemand[Key, Value] {
	return &onDemand[Key, Value]{follow: follow, changed: changed, start: make(chan func(context.Context), mostDetails), details: map[Key]*detail[Value]{}}
}

// run owns the goroutines that follow details.
func (d *onDemand[Key, Value]) run(ctx context.Context) {
	var following sync.WaitGroup
	defer following.Wait()
	for sweep := time.Tick(keepWarmFor / 6); ; {
		select {
		case <-ctx.Done():
			return
		case work := <-d.start:
			following.Go(func() { work(ctx) })
		case <-sweep:
			d.mu.Lock()
			d.dropIdle(keepWarmFor)
			d.mu.Unlock()
		}
	}
}

// get returns nil, and why, if there is no value yet.
func (d *onDemand[Key, Value]) get(ctx context.Context, key Key) (*Value, Coverage) {
	wanted := d.want(key)
	if wanted == nil {
		return nil, Coverage{Missing: "Too many views are open at once. This one is read as soon as another closes."}
	}
	select {
	case <-wanted.answered:
	case <-ctx.Done():
	case <-time.After(firstAnswerWithin):
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return wanted.value, Coverage{Loading: wanted.value == nil}
}

// want returns nil if there is no room for another detail.
func (d *onDemand[Key, Value]) want(key Key) *detail[Value] {
	d.mu.Lock()
	defer d.mu.Unlock()
	if known := d.details[key]; known != nil {
		known.asked = time.Now()
		return known
	}
	if len(d.details) == mostDetails {
		d.dropIdle(yieldAfter)
	}
	if len(d.details) == mostDetails || len(d.start) == cap(d.start) {
		return nil
	}
	wanted := &detail[Value]{asked: time.Now(), answered: make(chan struct{}), dropped: make(chan struct{})}
	d.details[key] = wanted
	d.start <- func(ctx context.Context) { d.serve(ctx, key, wanted) }
	return wanted
}

func (d *onDemand[Key, Value]) dropIdle(longest time.Duration) {
	for key, known := range d.details {
		if time.Since(known.asked) > longest {
			close(known.dropped)
			delete(d.details, key)
		}
	}
}

func (d *onDemand[Key, Value]) serve(ctx context.Context, key Key, wanted *detail[Value]) {
	var following sync.WaitGroup
	defer following.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	following.Go(func() {
		d.follow(ctx, key, func(value Value) {
			d.mu.Lock()
			if wanted.value == nil {
				close(wanted.answered)
			}
			wanted.value = &value
			d.mu.Unlock()
			d.changed()
		})
	})
	select {
	case <-ctx.Done():
	case <-wanted.dropped:
	}
}
