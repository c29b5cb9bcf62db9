package pods

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/resume"
)

// eventFeed passes on the Events of one watch, and keeps none. It is a reflector's
// source and its store, so only the reflector's goroutine uses it.
type eventFeed struct {
	open   cache.WatchFuncWithContext
	handle func(*corev1.Event)
	// failed is told the first error of each outage.
	failed func(error)

	// newest is the time of the newest Event so far. A watch may start again with
	// every Event that there is, so it skips those from before cutoff.
	newest, cutoff time.Time
	failing        bool
}

func (f *eventFeed) run(ctx context.Context) {
	source := &cache.ListWatch{
		// A list would hold every Event at once. A watch from version "0" streams them instead.
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			return &corev1.EventList{ListMeta: metav1.ListMeta{ResourceVersion: "0"}}, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			f.cutoff = f.newest
			events, err := f.open(ctx, options)
			if err == nil {
				f.failing = false
			}
			return events, err
		},
	}
	kube.Reflect(ctx, cache.ToListWatcherWithWatchListSemantics(resume.Safely(source), f), &corev1.Event{}, f, func(err error) {
		if !f.failing {
			f.failed(err)
		}
		f.failing = true
	})
}

// IsWatchListSemanticsUnSupported turns off the reflector's streamed list, which also holds every Event.
func (*eventFeed) IsWatchListSemanticsUnSupported() bool { return true }

func (f *eventFeed) Add(item any) error {
	event := item.(*corev1.Event)
	at := occurred(event)
	if at.Before(f.cutoff) {
		return nil
	}
	f.handle(event)
	if at.After(f.newest) {
		f.newest = at
	}
	return nil
}

func (f *eventFeed) Update(item any) error     { return f.Add(item) }
func (*eventFeed) Delete(any) error            { return nil }
func (*eventFeed) Replace([]any, string) error { return nil }
func (*eventFeed) Resync() error               { return nil }

func occurred(event *corev1.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time
	case !event.LastTimestamp.IsZero():
		return event.LastTimestamp.Time
	}
	return event.CreationTimestamp.Time
}
