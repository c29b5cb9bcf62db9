package pods

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
)

// DeletedPods keeps a link's deleted host pods as last seen, until their home pods show how they
// ended. Neither cluster has those exit codes any more, so it outlives the Controller of one config.
type DeletedPods struct {
	// watching is closed once no deletion can be missed.
	watching <-chan struct{}

	mu    sync.Mutex
	byKey map[types.NamespacedName]*cluster.Pod
	// notify is the current Controller's, or nil before the first.
	notify func(types.NamespacedName)
}

// WatchDeletedPods records deletions until ctx ends.
func WatchDeletedPods(ctx context.Context, l *link.Link) *DeletedPods {
	d := &DeletedPods{byKey: map[types.NamespacedName]*cluster.Pod{}}
	d.watching = l.HostPods.OnChange(ctx, func(old, now *cluster.Pod) {
		if wasDeleted(l, old, now) {
			d.add(old)
		}
	})
	return d
}

// wasDeleted reports whether a change in the host's cache is the end of one of the link's pods.
func wasDeleted(l *link.Link, old, now *cluster.Pod) bool {
	return old != nil && old.Link == l.ID && (now == nil || now.UID != old.UID)
}

func (d *DeletedPods) add(host *cluster.Pod) {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := types.NamespacedName{Namespace: host.HomeNamespace, Name: host.Name}
	d.byKey[key] = host
	if d.notify != nil {
		d.notify(key)
	}
}

// subscribe calls notify with the key of each pod that is recorded, now or later. It replaces the last subscriber.
func (d *DeletedPods) subscribe(notify func(types.NamespacedName)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notify = notify
	for key := range d.byKey {
		notify(key)
	}
}

// get returns the deleted host pod of a home pod, or nil.
func (d *DeletedPods) get(home *corev1.Pod) *corev1.Pod {
	d.mu.Lock()
	defer d.mu.Unlock()
	if host := d.byKey[types.NamespacedName{Namespace: home.Namespace, Name: home.Name}]; host != nil && host.HomeUID == home.UID {
		return host.Decode()
	}
	return nil
}

func (d *DeletedPods) forget(key types.NamespacedName) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.byKey, key)
}
