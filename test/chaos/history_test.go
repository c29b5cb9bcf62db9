package chaos

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"maps"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/faults"
)

const configMap, secret, pod, namespace, job, statefulSet = "ConfigMap", "Secret", "Pod", "Namespace", "Job", "StatefulSet"

type object = client.Object

// id names an object in the lab.
type id struct{ cluster, kind, namespace, name string }

func (at id) String() string {
	return fmt.Sprintf("%s %s in %s", at.kind, path.Join(at.namespace, at.name), at.cluster)
}

func (at id) compare(other id) int { return cmp.Compare(at.String(), other.String()) }

// change is one write that etcd took. Old is nil for a new object, and now for a deleted one.
type change struct {
	id
	old, now object
	stored   []byte
	seen     time.Time
}

// history watches the etcd that the clusters share, which puts all their writes in one order.
type history struct {
	etcd    faults.Etcd
	journal *log.Logger
	// appWritten gives whoever is waiting the cluster in which an App's object has just changed.
	appWritten chan string

	mu       sync.Mutex
	ids      map[string]id
	objects  map[id]object
	changes  []change
	revision int64
	err      error
}

// follow runs until ctx ends.
func (h *history) follow(ctx context.Context) {
	err := h.etcd.Watch(ctx, 1, h.record)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.err = err
}

func (h *history) record(write faults.Write) {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := string(write.Key)
	c := change{id: h.ids[key], stored: write.Value, seen: time.Now()}
	h.revision, c.old = write.Revision, h.objects[c.id]
	if now, kind := write.Object(); now != nil {
		c.now, c.id = now, id{strings.Split(key, "/")[1], kind, now.GetNamespace(), now.GetName()}
	}
	switch {
	case c.now != nil:
		h.ids[key], h.objects[c.id] = c.id, c.now
	case c.old != nil:
		delete(h.ids, key)
		delete(h.objects, c.id)
	default:
		return // It is an API server's own bookkeeping.
	}
	if c.namespace == shop {
		select {
		case h.appWritten <- c.cluster:
		default:
		}
	}
	if c.kind != "Lease" || holderOf(c.old) != holderOf(c.now) {
		h.changes = append(h.changes, c)
		h.journal.Printf("etcd: %s: %s", c.id, describe(c.now))
	}
}

// take returns the changes since it was last called.
func (h *history) take() ([]change, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	changes := h.changes
	h.changes = nil
	return changes, h.err
}

// now returns every object. They are shared: never change one.
func (h *history) now() map[id]object {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.objects)
}

// copyOf returns nil if there is no such object.
func (h *history) copyOf(at id) object {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.objects[at] == nil {
		return nil
	}
	return h.objects[at].DeepCopyObject().(object)
}

// hasSeen reports whether the history has come as far as a version of an object.
func (h *history) hasSeen(o object) bool {
	revision, err := strconv.ParseInt(o.GetResourceVersion(), 10, 64)
	h.mu.Lock()
	defer h.mu.Unlock()
	return err == nil && h.revision >= revision
}

// compact has etcd forget all that the history has seen.
func (h *history) compact(ctx context.Context) (int64, error) {
	h.mu.Lock()
	revision := h.revision
	h.mu.Unlock()
	return revision, h.etcd.Compact(ctx, revision)
}
