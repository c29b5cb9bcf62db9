package pods

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

func TestTheEventFeedReportsEachOutageOnceAndSkipsOldEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		event := func(change watch.EventType, name string, after time.Duration) watch.Event {
			return watch.Event{Type: change, Object: &corev1.Event{ObjectMeta: metav1.ObjectMeta{Name: name}, LastTimestamp: metav1.NewTime(start.Add(after))}}
		}
		old, pulled, started := event(watch.Added, "old", -time.Second), event(watch.Added, "pulled", time.Second), event(watch.Modified, "started", 2*time.Second)
		expired := watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("too old").ErrStatus}
		// A watch without events fails to start.
		watches := [][]watch.Event{
			nil, nil, nil,
			{old, pulled, started, event(watch.Deleted, "gone", 3*time.Second), expired},
			nil, nil,
			{old, pulled, event(watch.Added, "killing", 4*time.Second)},
		}

		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var got []string
		feed := &eventFeed{
			newest: start,
			open: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				if len(watches) > 0 && options.ResourceVersion != "0" || options.SendInitialEvents != nil {
					t.Errorf("it asked for %+v", options)
				}
				if len(watches) == 0 {
					stop()
					return nil, ctx.Err()
				}
				next := watches[0]
				watches = watches[1:]
				if next == nil {
					return nil, errors.New("forbidden")
				}
				stream := make(chan watch.Event, len(next))
				for _, change := range next {
					stream <- change
				}
				close(stream)
				return watch.NewProxyWatcher(stream), nil
			},
			handle: func(event *corev1.Event) { got = append(got, event.Name) },
			failed: func(err error) { got = append(got, err.Error()) },
		}
		feed.run(ctx)
		if want := []string{"forbidden", "pulled", "started", "forbidden", "killing"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
