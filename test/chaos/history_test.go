package chaos

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

// history watches the etcd that the clusters share. Unlike a watch through an API
// server, that misses nothing at a restart, and puts all clusters' writes in one order.
type history struct {
	etcd    string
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

// etcdEvent is as etcd's JSON gateway spells it. A deletion has no value.
type etcdEvent struct {
	KV struct {
		Key, Value []byte
		Revision   int64 `json:"mod_revision,string"`
	}
}

// follow runs until ctx ends.
func (h *history) follow(ctx context.Context) {
	// The range is from "/" to "0", in base 64: every key.
	stream, err := h.call(ctx, "watch", `{"create_request": {"key": "Lw==", "range_end": "MA==", "start_revision": 1}}`)
	if err == nil {
		defer stream.Close()
		for answers := json.NewDecoder(stream); err == nil; {
			var answer struct {
				Result struct {
					Events   []etcdEvent
					Canceled bool
				}
			}
			if err = answers.Decode(&answer); answer.Result.Canceled {
				err = context.Canceled
			}
			for _, event := range answer.Result.Events {
				h.record(event)
			}
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.err = err
}

func (h *history) record(event etcdEvent) {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := string(event.KV.Key)
	c := change{id: h.ids[key], stored: event.KV.Value, seen: time.Now()}
	h.revision, c.old = event.KV.Revision, h.objects[c.id]
	if decoded, kind, err := scheme.Codecs.UniversalDeserializer().Decode(c.stored, nil, nil); err == nil {
		c.now, _ = decoded.(object)
		if c.now != nil {
			c.now.SetResourceVersion(fmt.Sprint(event.KV.Revision))
			c.id = id{strings.Split(key, "/")[1], kind.Kind, c.now.GetNamespace(), c.now.GetName()}
		}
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
	answer, err := h.call(ctx, "kv/compaction", fmt.Sprintf(`{"revision": %d}`, revision))
	if err != nil {
		return 0, err
	}
	return revision, answer.Close()
}

func (h *history) call(ctx context.Context, method, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.etcd+"/v3/"+method, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s: %s", response.Status, text)
	}
	return response.Body, nil
}
