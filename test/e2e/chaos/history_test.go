package chaos

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/lab"
)

// change is one write that etcd took. Old is nil for a new object, and now for a deleted one.
type change struct {
	id
	old, now object
	seen     time.Time
	// restored marks a difference that a restored etcd made.
	restored bool
}

// history watches each cluster's etcd. One cluster's changes are in order. Those of two
// are in the order in which they were seen, which can be wrong by up to lag.
type history struct {
	journal *log.Logger
	running sync.WaitGroup

	mu      sync.Mutex
	watches map[string]*etcdWatch
	objects objects
	changes []change
	// gaps says why a watch broke.
	gaps error
}

const lag = 2 * time.Second

type etcdWatch struct {
	etcd     faults.Etcd
	stop     context.CancelFunc
	ids      map[string]id
	revision int64
}

func newHistory(t testing.TB, journal *log.Logger) *history {
	h := &history{journal: journal, watches: map[string]*etcdWatch{}, objects: objects{}}
	t.Cleanup(h.running.Wait)
	return h
}

// follow reads all that a cluster has, and watches on from there until ctx ends.
func (h *history) follow(ctx context.Context, cluster string, etcd faults.Etcd) error {
	writes, revision, err := etcd.List(ctx)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	_, restored := h.watches[cluster]
	ctx, stop := context.WithCancel(ctx)
	watch, listed := &etcdWatch{etcd, stop, map[string]id{}, revision}, objects{}
	h.watches[cluster] = watch
	for _, write := range writes {
		at, o := watch.decode(cluster, write)
		listed[at] = o
	}
	for at, old := range h.objects {
		if now := listed[at]; at.cluster == cluster && (now == nil || now.GetUID() != old.GetUID()) {
			h.add(at, nil, restored)
		}
	}
	for at, now := range listed {
		if old := h.objects[at]; now != nil && (old == nil || old.GetResourceVersion() != now.GetResourceVersion()) {
			h.add(at, now, restored)
		}
	}
	h.running.Go(func() {
		err := etcd.Watch(ctx, revision+1, func(write faults.Write) {
			h.mu.Lock()
			defer h.mu.Unlock()
			watch.revision = write.Revision
			if at, now := watch.decode(cluster, write); at.kind != "" {
				h.add(at, now, false)
			}
		})
		h.mu.Lock()
		defer h.mu.Unlock()
		if ctx.Err() == nil {
			h.gaps = errors.Join(h.gaps, err)
		}
	})
	return nil
}

// decode gives an id with no kind for an API server's own bookkeeping.
func (w *etcdWatch) decode(cluster string, write faults.Write) (id, object) {
	o, kind := write.Object()
	if o != nil {
		w.ids[string(write.Key)] = id{cluster, kind, o.GetNamespace(), o.GetName()}
	}
	return w.ids[string(write.Key)], o
}

func (h *history) add(at id, now object, restored bool) {
	c := change{id: at, old: h.objects[at], now: now, seen: time.Now(), restored: restored}
	h.objects[at] = now
	if now == nil || at.kind == "Event" {
		delete(h.objects, at)
	}
	if at.kind == "Lease" && holderOf(c.old) == holderOf(now) {
		return
	}
	source := "etcd"
	if restored {
		source = "restored"
	}
	h.journal.Printf("%s: %s: %s", source, at, describe(now))
	if at.kind != "Event" {
		h.changes = append(h.changes, c)
	}
}

// across records what restore does to the etcd of a cluster whose API server is stopped.
func (h *history) across(ctx context.Context, cluster string, restore func()) error {
	h.mu.Lock()
	watch := h.watches[cluster]
	h.mu.Unlock()
	_, last, err := watch.etcd.List(ctx)
	if err != nil {
		return err
	}
	err = lab.Poll(ctx, func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		if watch.revision < last && h.gaps == nil {
			return fmt.Errorf("the watch is at %d of %d", watch.revision, last)
		}
		return nil
	})
	if err != nil {
		return err
	}
	watch.stop()
	restore()
	return h.follow(ctx, cluster, watch.etcd)
}

func (h *history) now() objects {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.objects)
}

func (h *history) all() ([]change, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.changes), h.gaps
}
