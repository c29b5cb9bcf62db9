package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// unlabeled follows one object that a mark keeps Exclave from labeling, so that its
// kind's watch cannot show it. It is the store of a client-go reflector.
type unlabeled struct {
	of   *watch
	name types.NamespacedName
	stop context.CancelFunc
	// live is nil once the object has gone. The watch's mutex guards it.
	live *liveObject
}

// followUnlabeled may be called by several writers at once.
func (a *Applier) followUnlabeled(t *tracked, live *liveObject) {
	w := t.kind.watch
	w.forgetUnlabeled(func(name types.NamespacedName) bool { return name == live.name })
	ctx, stop := context.WithCancel(w.lifetime)
	u := &unlabeled{of: w, name: live.name, stop: stop, live: live}
	w.mu.Lock()
	w.unlabeled[live.name] = u
	w.mu.Unlock()
	if w.follows {
		one := kube.Selection{Resource: w.resource.GroupVersionResource, Namespace: live.name.Namespace, Fields: "metadata.name=" + live.name.Name}
		a.watchers.Go(func() { t.app.client.Follow(ctx, one, u, func(error) {}) })
	}
}

func (w *watch) followsUnlabeled(name types.NamespacedName) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.unlabeled[name] != nil
}

func (w *watch) forgetUnlabeled(chosen func(types.NamespacedName) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, u := range w.unlabeled {
		if chosen(name) {
			u.stop()
			delete(w.unlabeled, name)
		}
	}
}

func (u *unlabeled) set(live *liveObject) error {
	u.of.mu.Lock()
	u.live = live
	u.of.mark(u.name)
	u.of.mu.Unlock()
	u.of.notify()
	return nil
}

func (u *unlabeled) Add(item any) error { return u.set(u.of.observe(item)) }

func (u *unlabeled) Update(item any) error { return u.set(u.of.observe(item)) }

func (u *unlabeled) Delete(any) error { return u.set(nil) }

func (u *unlabeled) Replace(items []any, _ string) error {
	if len(items) == 0 {
		return u.set(nil)
	}
	return u.Add(items[0])
}

func (u *unlabeled) Resync() error { return nil }
