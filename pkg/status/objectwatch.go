package status

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// slowKindAfter is how long the kinds that have answered wait for the others, such as a broken aggregated API.
const slowKindAfter = 400 * time.Millisecond

// objectWatch follows the live objects of one storedApp, with a watch for each kind.
type objectWatch struct {
	stored    storedApp
	inspector *apply.Inspector
	kinds     map[schema.GroupVersionKind]*kindWatch
	wake      chan struct{}
	cancel    context.CancelFunc
	running   sync.WaitGroup
}

// kindWatch follows the objects of one kind. It has neither field until the cluster has said where it keeps them.
type kindWatch struct {
	entries []object.Entry
	found   atomic.Pointer[foundKind]
}

type foundKind struct {
	resource kube.Resource
	tracker  *kube.Tracker[Object]
	err      error
}

func startObjectWatch(ctx context.Context, client *kube.Client, stored storedApp, tell func(Objects)) *objectWatch {
	w := &objectWatch{stored: stored, inspector: stored.inspector(), kinds: map[schema.GroupVersionKind]*kindWatch{}, wake: make(chan struct{}, 1)}
	ctx, w.cancel = context.WithCancel(ctx)
	for _, entry := range stored.entries {
		gvk := entry.Ref().GVK()
		if w.kinds[gvk] == nil {
			w.kinds[gvk] = &kindWatch{}
		}
		w.kinds[gvk].entries = append(w.kinds[gvk].entries, entry)
	}
	for gvk, kind := range w.kinds {
		w.running.Go(func() { w.followKind(ctx, client, gvk, kind) })
	}
	w.running.Go(func() { w.report(ctx, tell) })
	return w
}

// follows and stop may be called on nil.
func (w *objectWatch) follows(stored storedApp) bool {
	return w != nil && reflect.DeepEqual(w.stored, stored)
}

func (w *objectWatch) stop() {
	if w != nil {
		w.cancel()
		w.running.Wait()
	}
}

func (w *objectWatch) followKind(ctx context.Context, client *kube.Client, gvk schema.GroupVersionKind, kind *kindWatch) {
	for ; ctx.Err() == nil; kube.Pause(ctx, 5*retryInterval) {
		resource, err := client.ResolveAnyVersion(ctx, gvk)
		if err != nil {
			kind.found.Store(&foundKind{err: err})
			signal(w.wake)
			continue
		}
		tracker := w.trackerOf(resource, kind.entries)
		kind.found.Store(&foundKind{resource: resource, tracker: tracker})
		tracker.Run(ctx, client)
	}
}

// trackerOf asks for as little as covers some entries, which also suits a user with rights in one namespace.
func (w *objectWatch) trackerOf(resource kube.Resource, entries []object.Entry) *kube.Tracker[Object] {
	selection := kube.Selection{Resource: resource.GroupVersionResource, Namespace: resource.Namespace(entries[0].Namespace), Labels: contract.FleetLabel + "=" + w.stored.fleet}
	if len(entries) == 1 {
		selection.Labels, selection.Fields = "", "metadata.name="+entries[0].Name
	}
	wanted := map[types.NamespacedName]object.Entry{}
	for _, entry := range entries {
		name := nameIn(resource, entry)
		if wanted[name] = entry; name.Namespace != selection.Namespace {
			selection.Namespace = ""
		}
	}
	keep := func(live *unstructured.Unstructured) (Object, bool) {
		entry, ok := wanted[types.NamespacedName{Namespace: live.GetNamespace(), Name: live.GetName()}]
		if !ok {
			return Object{}, false
		}
		return w.stored.objectOf(entry.Ref(), w.inspector.Inspect(entry, resource, live)), true
	}
	return &kube.Tracker[Object]{Selection: selection, Keep: keep, Changed: func() { signal(w.wake) }}
}

func nameIn(resource kube.Resource, entry object.Entry) types.NamespacedName {
	return types.NamespacedName{Namespace: resource.Namespace(entry.Namespace), Name: entry.Name}
}

func (w *objectWatch) report(ctx context.Context, tell func(Objects)) {
	began := time.Now()
	for slow := time.After(slowKindAfter); ctx.Err() == nil; {
		if objects := w.objects(); ctx.Err() == nil && (!objects.Loading || time.Since(began) >= slowKindAfter) {
			tell(objects)
			kube.Pause(ctx, gatherFor)
		}
		select {
		case <-ctx.Done():
		case <-w.wake:
		case <-slow:
		}
	}
}

func (w *objectWatch) objects() (all Objects) {
	forbidden := map[string]bool{}
	for gvk, kind := range w.kinds {
		var now kube.Tracked[Object]
		found := kind.found.Load()
		switch {
		case found == nil:
		case found.err != nil:
			now = kube.Tracked[Object]{Answered: true, Err: found.err}
		default:
			now = found.tracker.Now()
		}
		all.Loading = all.Loading || !now.Answered
		for _, entry := range kind.entries {
			all.Items = append(all.Items, w.objectIn(now, found, entry))
		}
		if apierrors.IsForbidden(now.Err) {
			forbidden[gvk.Kind] = true
		}
	}
	for _, left := range w.stored.leftovers {
		all.Items = append(all.Items, Object{Ref: left.Ref, Health: ObjectLeftGit, Message: "it left Git in " + phrase.Revision(left.LeftAt)})
	}
	slices.SortFunc(all.Items, func(a, b Object) int { return a.Identity().Compare(b.Identity()) })
	if len(forbidden) > 0 {
		all.Missing = fmt.Sprintf("To see how they stand, you need the right to list each %s.", strings.Join(slices.Sorted(maps.Keys(forbidden)), ", "))
	}
	return all
}

func (w *objectWatch) objectIn(now kube.Tracked[Object], found *foundKind, entry object.Entry) Object {
	unknown := Object{Ref: entry.Ref(), Health: ObjectUnknown}
	switch {
	case !now.Answered:
		unknown.Message = "the cluster has not answered for this kind yet"
		return unknown
	case apierrors.IsForbidden(now.Err):
		unknown.Message = "you may not list this kind"
		return unknown
	case now.Err != nil && !errors.Is(now.Err, kube.ErrNotServed):
		// A conversion webhook's error may quote any object of the kind.
		unknown.Message = "it cannot be read: " + withoutCredentials(kube.Redact(now.Err).Error())
		return unknown
	}
	if live, exists := now.Items[nameIn(found.resource, entry)]; exists {
		return live
	}
	return w.stored.objectOf(entry.Ref(), w.inspector.Inspect(entry, found.resource, nil))
}
