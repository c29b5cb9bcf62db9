package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// unlabeled follows one object that a mark keeps Exclave from labeling, so that its
// kind's watch cannot show it.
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
		a.watchers.Go(func() { t.app.client.Follow(ctx, one, kube.Single(u.show), func(error) {}) })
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

func (u *unlabeled) show(object *unstructured.Unstructured) {
	var live *liveObject
	if object != nil {
		live = u.of.observe(object)
	}
	u.of.mu.Lock()
	u.live = live
	u.of.mark(u.name)
	u.of.mu.Unlock()
	u.of.notify()
}
