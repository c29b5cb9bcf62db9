package cluster

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

func TestAWatchGoesOnWhereTheLastEndedOrListsAgain(t *testing.T) {
	at := func(kind watch.EventType, version string) watch.Event {
		return watch.Event{Type: kind, Object: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: version}}}
	}
	for name, c := range map[string]struct {
		events   []watch.Event
		lasts    time.Duration
		requests []string
		held     int
	}{
		"after a change":         {events: []watch.Event{at(watch.Added, "2")}, requests: []string{"watch 2"}, held: 1},
		"after a deletion":       {events: []watch.Event{at(watch.Added, "2"), at(watch.Deleted, "3")}, requests: []string{"watch 3"}},
		"after a bookmark":       {events: []watch.Event{at(watch.Bookmark, "4")}, requests: []string{"watch 4"}},
		"after a silence":        {lasts: time.Minute, requests: []string{"watch 1"}},
		"when it ends at once":   {requests: []string{"list", "watch 1"}},
		"when it brings another": {events: []watch.Event{{Type: watch.Added, Object: &corev1.Pod{}}}, requests: []string{"list", "watch 1"}},
		"when the server is busy": {
			events:   []watch.Event{at(watch.Added, "2"), {Type: watch.Error, Object: &apierrors.NewTooManyRequests("busy", 1).ErrStatus}},
			requests: []string{"watch 2"}, held: 1,
		},
		"when it has expired": {
			events:   []watch.Event{at(watch.Added, "2"), {Type: watch.Error, Object: &apierrors.NewResourceExpired("too old").ErrStatus}},
			requests: []string{"list", "watch 1"},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			var requests []string
			first := watch.NewFakeWithChanSize(len(c.events), false)
			for _, event := range c.events {
				first.Action(event.Type, event.Object)
			}
			time.AfterFunc(c.lasts, first.Stop)
			f := &follower{
				example: &corev1.ConfigMap{}, store: newStore(ConfigMap("", ""), &sync.WaitGroup{}),
				list: func(context.Context) (runtime.Object, error) {
					requests = append(requests, "list")
					return &corev1.ConfigMapList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}}, nil
				},
				watch: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
					requests = append(requests, "watch "+options.ResourceVersion)
					if len(requests) == 2 {
						return first, nil
					}
					return watch.NewFake(), nil
				},
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			f.run(ctx, func(error) {})
			if held := len(f.store.objects.List()); !slices.Equal(requests[2:], c.requests) || held != c.held {
				t.Errorf("%s: it asked for %q, and holds %d", name, requests, held)
			}
		})
	}
}
