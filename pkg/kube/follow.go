package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/features"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/kube/resume"
)

const (
	// watchSeconds is the least time after which a watch is renewed, and half the most.
	watchSeconds = 300
	// shortWatch is how soon a watch that shows nothing must end to be taken for a refusal.
	shortWatch = time.Second
)

// Follow keeps store current until ctx ends. It tells failed of each error, and tries again.
//
// It does what client-go's reflector does, in the caller's goroutine alone. The reflector takes three for each
// watch, and two buffers as large as the largest object. With thousands of clusters, that is a third of a reconciler's memory.
func (c *Client) Follow(ctx context.Context, s Selection, store cache.ReflectorStore, failed func(error)) {
	f := follower{client: c, selection: s, store: store, delay: retryDelay()}
	for ctx.Err() == nil {
		if err := f.listAndWatch(ctx); err != nil && ctx.Err() == nil {
			failed(err)
		}
		Pause(ctx, f.delay())
	}
}

type follower struct {
	client    *Client
	selection Selection
	store     cache.ReflectorStore
	delay     wait.DelayFunc
	// version is where the next watch resumes.
	version string
	guard   resume.Guard
}

// listAndWatch returns when only a new list can tell how things stand.
func (f *follower) listAndWatch(ctx context.Context) error {
	events, err := f.streamList(ctx)
	if apierrors.IsTooManyRequests(err) {
		return nil
	}
	if err != nil && ctx.Err() == nil {
		err = f.list(ctx)
	}
	if err != nil {
		return err
	}
	for {
		if events == nil {
			events, err = f.open(ctx, metav1.ListOptions{ResourceVersion: f.version})
			if errors.Is(err, resume.ErrBroken) {
				return nil
			} else if err != nil {
				return err
			}
		}
		if resumable := f.consume(ctx, events); !resumable || ctx.Err() != nil {
			return nil //nolint:nilerr // The end of ctx is no failure.
		}
		events = nil
	}
}

// streamList asks for the objects as the first events of a watch, and returns that watch.
// Like list, it asks for the newest version: a lagging server's copy could hide a write that was just made.
func (f *follower) streamList(ctx context.Context) (*eventStream, error) {
	if !features.FeatureGates().Enabled(features.WatchListClient) {
		return nil, errors.ErrUnsupported
	}
	events, err := f.open(ctx, metav1.ListOptions{SendInitialEvents: new(true), ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan})
	if err != nil {
		return nil, err
	}
	var items []any
	for {
		kind, object, err := events.next()
		switch {
		case err != nil:
			events.close()
			return nil, err
		case kind == watch.Added:
			items = append(items, f.transform(object))
		case kind != watch.Bookmark:
			// The server has gone on to changes, without saying where the list ended.
			events.close()
			return nil, errors.ErrUnsupported
		case object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true":
			f.replace(items, object.GetResourceVersion())
			return events, nil
		}
	}
}

func (f *follower) list(ctx context.Context) error {
	items, version, err := listOf(ctx, f.client, f.selection, func(object *unstructured.Unstructured) (any, bool) { return f.transform(object), true })
	if err != nil {
		return fmt.Errorf("list %s: %w", f.selection.Resource.GroupResource(), err)
	}
	f.replace(items, version)
	f.guard.Listed()
	return nil
}

// transform lets a store sum up each object of a list as it arrives.
func (f *follower) transform(object *unstructured.Unstructured) any {
	if store, ok := f.store.(cache.TransformingStore); ok && store.Transformer() != nil {
		if summary, err := store.Transformer()(object); err == nil {
			return summary
		}
	}
	return object
}

// Here and in consume, a store's error is dropped: it could only say that an object has no name.
func (f *follower) replace(items []any, version string) {
	_ = f.store.Replace(items, version)
	f.version = version
}

// open waits out a server that is restarting or busy, since a list would fare no better.
func (f *follower) open(ctx context.Context, options metav1.ListOptions) (*eventStream, error) {
	options.AllowWatchBookmarks, options.TimeoutSeconds = true, new(watchSeconds+rand.Int64N(watchSeconds))
	for {
		var events *eventStream
		err := f.guard.Open(ctx, options, func(ctx context.Context) (err error) {
			events, err = f.client.watch(ctx, f.selection, options)
			return err
		})
		if errors.Is(err, resume.ErrBroken) {
			events.close()
			return nil, err
		}
		passing := utilnet.IsConnectionRefused(err) || utilnet.IsProbableEOF(err) || utilnet.IsTimeout(err) || apierrors.IsTooManyRequests(err)
		if !passing || ctx.Err() != nil {
			return events, err
		}
		Pause(ctx, f.delay())
	}
}

// consume passes a watch's events to the store, and reports whether another can go on from where it ended.
func (f *follower) consume(ctx context.Context, events *eventStream) (resumable bool) {
	defer events.close()
	began, from := time.Now(), f.version
	// A watch from no version begins with the objects in any order.
	marksAPlace := from != "" && from != "0"
	for ctx.Err() == nil {
		kind, object, err := events.next()
		if err != nil {
			if apierrors.IsTooManyRequests(err) && marksAPlace {
				Pause(ctx, f.delay())
				return true
			}
			ended := errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsProbableEOF(err) || utilnet.IsTimeout(err)
			return ended && marksAPlace && (f.version != from || time.Since(began) >= shortWatch)
		}
		f.version = object.GetResourceVersion()
		switch kind {
		case watch.Added:
			_ = f.store.Add(object)
		case watch.Modified:
			_ = f.store.Update(object)
		case watch.Deleted:
			_ = f.store.Delete(object)
		case watch.Bookmark, watch.Error:
		}
	}
	return false
}
