package apply

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// watch holds a summary of each object of one kind that has the
// fleet's label. It is a store for kube.Follow.
type watch struct {
	resource kube.Resource
	kind     schema.GroupKind
	shared   SharedFields
	// follows is false for a watch that ends after its first list.
	follows  bool
	notify   func()
	lifetime context.Context
	stop     context.CancelFunc
	opened   time.Time
	// awaitedUntil is when passes stop waiting for the first list, and go on with the other kinds.
	awaitedUntil time.Time
	// answered is closed once the first list has succeeded or failed.
	answered chan struct{}
	answer   sync.Once

	mu  sync.Mutex
	err error
	// apps has the App of each wanted object.
	apps      map[types.NamespacedName]*appState
	seen      map[types.NamespacedName]*liveObject
	unlabeled map[types.NamespacedName]*unlabeled
	changed   map[types.NamespacedName]bool
	// refusedAt is when the server last gave a list and refused the watch after it.
	refusedAt time.Time
}

var errNotListed = errors.New("the cluster has not answered the request to list and watch this kind")

// ready waits for the first list, and returns why the watch cannot be trusted.
func (w *watch) ready(ctx context.Context) error {
	if !awaitClosed(ctx, w.answered, w.awaitedUntil) {
		return cmp.Or(context.Cause(ctx), errNotListed)
	}
	return w.failure()
}

func (w *watch) hasAnswered() bool { return isClosed(w.answered) }

// polled is true while the kind can be listed and not watched. Follow then lists it again and again.
func (w *watch) polled() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(w.refusedAt) < time.Minute
}

func (w *watch) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

func (w *watch) fail(err error) {
	refusesWatch := apierrors.IsMethodNotSupported(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot watch")
	if refusesWatch && w.hasAnswered() {
		w.update(func() { w.refusedAt = time.Now() })
		return
	}
	w.update(func() { w.err = err })
}

// get returns nil for an object that is not there.
func (w *watch) get(name types.NamespacedName) *liveObject {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.seen[name]; s != nil && !s.gone {
		return s
	}
	if u := w.unlabeled[name]; u != nil {
		return u.live
	}
	return nil
}

// shows reports whether the watch has seen an object, or may be about to: a list under way holds what it has read so far.
func (w *watch) shows(t *tracked) bool { return !w.hasAnswered() || w.get(w.locate(t.Ref())) != nil }

func (w *watch) setApps(apps map[types.NamespacedName]*appState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.apps = apps
}

// rulesOf says how to read an App's objects of this kind. app is nil for an object that is not wanted.
func (w *watch) rulesOf(app *appState) fieldRules {
	if app == nil {
		return fieldRules{shared: w.shared}
	}
	return fieldRules{ignore: app.ignore, shared: w.shared, check: app.checks[w.kind]}
}

// takeChanged returns the names seen to change since it was last called.
func (w *watch) takeChanged() map[types.NamespacedName]bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed := w.changed
	w.changed = nil
	return changed
}

// record keeps what was seen unless it knows a later version: a write's answer and
// the watch's events arrive in any order.
func (w *watch) record(s *liveObject) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if known := w.seen[s.name]; known != nil {
		if order, err := resourceversion.CompareResourceVersion(s.resourceVersion, known.resourceVersion); err == nil && order < 0 {
			return
		}
		s.wasUnmanaged = known.uid == s.uid && (known.wasUnmanaged || !known.managed)
	}
	w.seen[s.name] = s
	w.mark(s.name)
}

// takeGone forgets a deletion, which matters only while a write is under way, and returns how the object went.
func (w *watch) takeGone(name types.NamespacedName) *liveObject {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.seen[name]; s != nil && s.gone {
		delete(w.seen, name)
		return s
	}
	return nil
}

func (w *watch) mark(name types.NamespacedName) {
	if w.changed == nil {
		w.changed = map[types.NamespacedName]bool{}
	}
	w.changed[name] = true
}

func (w *watch) update(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	w.answer.Do(func() { close(w.answered) })
	w.notify()
}

func (w *watch) observe(item any) *liveObject {
	if object, ok := item.(*unstructured.Unstructured); ok {
		w.mu.Lock()
		app := w.apps[types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}]
		w.mu.Unlock()
		return observe(object, w.rulesOf(app))
	}
	return item.(*liveObject)
}

// Transformer lets a list be summed up as it arrives.
func (w *watch) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return w.observe(item), nil }
}

func (w *watch) Add(item any) error { return w.Update(item) }

func (w *watch) Update(item any) error {
	w.record(w.observe(item))
	w.notify()
	return nil
}

func (w *watch) Delete(item any) error {
	s := w.observe(item)
	s.gone = true
	return w.Update(s)
}

// Replace trusts a list over all else, because a restored etcd counts from lower versions.
func (w *watch) Replace(items []any, _ string) error {
	listed := make(map[types.NamespacedName]*liveObject, len(items))
	for _, item := range items {
		s := w.observe(item)
		listed[s.name] = s
	}
	w.update(func() {
		maps.Copy(w.seen, listed)
		for name := range w.seen {
			w.mark(name)
		}
		w.seen, w.err = listed, nil
	})
	return nil
}

func (w *watch) Resync() error { return nil }
