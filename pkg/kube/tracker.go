package kube

import (
	"context"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// relistInterval is the least time between two lists, and so the pace for a reader who may not watch.
	relistInterval = time.Second
	// forbiddenInterval is the time between tries for a reader who may not list.
	forbiddenInterval = 15 * time.Second
)

// Tracker keeps a summary of each object of a selection. Unlike Follow, which retries
// in silence and ever more slowly, it always says whether what it holds is current.
type Tracker[T any] struct {
	Selection Selection
	// Keep sums up an object, and reports whether it is wanted. Changed follows each change, and each list.
	Keep    func(*unstructured.Unstructured) (T, bool)
	Changed func()

	mu       sync.Mutex
	items    map[types.NamespacedName]T
	answered bool
	err      error
}

// Tracked is what a Tracker holds at one time.
type Tracked[T any] struct {
	Items map[types.NamespacedName]T
	// Answered is false until the first list has succeeded or failed. Err is set while the last one has failed.
	Answered bool
	Err      error
}

// Now returns a copy of what the tracker holds.
func (t *Tracker[T]) Now() Tracked[T] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Tracked[T]{Items: maps.Clone(t.items), Answered: t.answered, Err: t.err}
}

// Run lists and watches until ctx ends.
func (t *Tracker[T]) Run(ctx context.Context, c *Client) {
	for ctx.Err() == nil {
		began, interval := time.Now(), relistInterval
		items, version, err := t.list(ctx, c)
		if ctx.Err() != nil {
			return
		}
		t.update(func() { t.items, t.answered, t.err = items, true, err })
		if err == nil {
			t.watch(ctx, c, version)
		} else if apierrors.IsForbidden(err) {
			interval = forbiddenInterval
		}
		Pause(ctx, interval-time.Since(began))
	}
}

func (t *Tracker[T]) list(ctx context.Context, c *Client) (map[types.NamespacedName]T, string, error) {
	type named struct {
		name types.NamespacedName
		item T
	}
	listed, version, err := listOf(ctx, c, t.Selection, func(object *unstructured.Unstructured) (named, bool) {
		name := nameOf(object)
		item, wanted := t.Keep(object)
		return named{name, item}, wanted
	})
	if err != nil {
		return nil, "", err
	}
	items := make(map[types.NamespacedName]T, len(listed))
	for _, l := range listed {
		items[l.name] = l.item
	}
	return items, version, nil
}

// watch returns when the watch ends, for whatever cause: the next list shows whether anything is wrong.
func (t *Tracker[T]) watch(ctx context.Context, c *Client, version string) {
	events, err := c.watch(ctx, t.Selection, metav1.ListOptions{ResourceVersion: version})
	if err != nil {
		return
	}
	defer events.close()
	for {
		kind, object, err := events.next()
		if err != nil {
			return
		}
		name := nameOf(object)
		_, had := t.items[name] // Only this goroutine writes them.
		if item, wanted := t.Keep(object); wanted && kind != watch.Deleted {
			t.update(func() { t.items[name] = item })
		} else if had {
			t.update(func() { delete(t.items, name) })
		}
	}
}

func (t *Tracker[T]) update(change func()) {
	t.mu.Lock()
	change()
	t.mu.Unlock()
	t.Changed()
}

func nameOf(object *unstructured.Unstructured) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}
