package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// Namespaced holds one kind's objects in a set of namespaces that can change, with a
// watch for each: a link may list only its own. A namespace that it may not list is empty.
type Namespaced[T any] struct {
	lifetime   context.Context
	informers  *Informers
	connection *kube.Connection
	source     func(namespace string) Source

	mu        sync.RWMutex
	members   map[string]*member[T]
	listeners map[*listener[T]]bool
	// chosen is closed by the first Choose, and filled once those namespaces have been listed.
	chosen, filled chan struct{}
}

type member[T any] struct {
	*Cache[T]
	lifetime context.Context
	stop     context.CancelFunc
}

type listener[T any] struct {
	lifetime context.Context
	handle   func(old, now *T)
}

// OpenNamespaced returns a cache that is kept current until ctx ends. It is not Synced before Choose.
func OpenNamespaced[T any](ctx context.Context, i *Informers, c *kube.Connection, source func(namespace string) Source) *Namespaced[T] {
	n := &Namespaced[T]{
		lifetime: ctx, informers: i, connection: c, source: source,
		members: map[string]*member[T]{}, listeners: map[*listener[T]]bool{},
		chosen: make(chan struct{}), filled: make(chan struct{}),
	}
	i.running.Go(func() {
		if !watched.Await(ctx, n.chosen) {
			return
		}
		for _, m := range n.current() {
			watched.Await(m.lifetime, m.Filled())
		}
		if ctx.Err() == nil {
			close(n.filled)
		}
	})
	return n
}

// Choose sets the namespaces. Listeners are not told of the objects of one that is dropped.
func (n *Namespaced[T]) Choose(namespaces []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	wanted := map[string]bool{}
	for _, namespace := range namespaces {
		wanted[namespace] = true
		if n.members[namespace] != nil {
			continue
		}
		ctx, stop := context.WithCancel(n.lifetime)
		m := &member[T]{Cache: Open[T](ctx, n.informers, n.connection, n.source(namespace)), lifetime: ctx, stop: stop}
		n.members[namespace] = m
		for l := range n.listeners {
			m.tell(l)
		}
	}
	for namespace, m := range n.members {
		if !wanted[namespace] {
			m.stop()
			delete(n.members, namespace)
		}
	}
	if !closed(n.chosen) {
		close(n.chosen)
	}
}

// tell lasts until the member or the listener ends. The channel is that of Cache.OnChange.
func (m *member[T]) tell(l *listener[T]) <-chan struct{} {
	ctx, end := context.WithCancel(l.lifetime)
	forget := context.AfterFunc(m.lifetime, end)
	context.AfterFunc(ctx, func() { forget() })
	return m.OnChange(ctx, l.handle)
}

func (n *Namespaced[T]) current() []*member[T] {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return slices.Collect(maps.Values(n.members))
}

func (n *Namespaced[T]) member(namespace string) *member[T] {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.members[namespace]
}

// Get returns an object, or nil.
func (n *Namespaced[T]) Get(namespace, name string) *T {
	if m := n.member(namespace); m != nil {
		return m.Get(namespace, name)
	}
	return nil
}

// In returns a namespace's objects, in no order.
func (n *Namespaced[T]) In(namespace string) []*T {
	if m := n.member(namespace); m != nil {
		return m.List()
	}
	return nil
}

// List returns every object, in no order.
func (n *Namespaced[T]) List() (objects []*T) {
	for _, m := range n.current() {
		objects = append(objects, m.List()...)
	}
	return objects
}

// By returns the objects that have a value in one of the source's indexes.
func (n *Namespaced[T]) By(index, value string) (objects []*T) {
	for _, m := range n.current() {
		objects = append(objects, m.By(index, value)...)
	}
	return objects
}

// Synced reports whether the first namespaces have been listed. One that is added
// later holds up none of the others, so absence means something only where the cache Covers it.
func (n *Namespaced[T]) Synced() bool { return closed(n.filled) }

// Filled is closed once the cache is Synced.
func (n *Namespaced[T]) Filled() <-chan struct{} { return n.filled }

// Covers reports whether a namespace has been listed.
func (n *Namespaced[T]) Covers(namespace string) bool {
	m := n.member(namespace)
	return m != nil && m.Synced() && !m.entry.unlisted.Load()
}

// Forbidden is as a Cache's, for one namespace.
func (n *Namespaced[T]) Forbidden(namespace string) bool {
	m := n.member(namespace)
	return m != nil && m.Forbidden()
}

// Problem says why the cache is not Synced, if a request has failed.
func (n *Namespaced[T]) Problem() (problem string) {
	if n.Synced() {
		return ""
	}
	for _, m := range n.current() {
		problem = max(problem, m.Problem())
	}
	return problem
}

// OnChange is as a Cache's, and covers namespaces that are chosen later. Calls never overlap.
func (n *Namespaced[T]) OnChange(ctx context.Context, handle func(old, now *T)) <-chan struct{} {
	var turn sync.Mutex
	l := &listener[T]{lifetime: ctx, handle: func(old, now *T) {
		turn.Lock()
		defer turn.Unlock()
		handle(old, now)
	}}
	caughtUp := make(chan struct{})
	n.informers.running.Go(func() {
		if !watched.Await(ctx, n.chosen) {
			return
		}
		for m, told := range n.listen(l) {
			select {
			case <-told:
			case <-m.lifetime.Done():
			case <-ctx.Done():
				return
			}
		}
		close(caughtUp)
	})
	return caughtUp
}

func (n *Namespaced[T]) listen(l *listener[T]) map[*member[T]]<-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[l] = true
	context.AfterFunc(l.lifetime, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.listeners, l)
	})
	told := map[*member[T]]<-chan struct{}{}
	for _, m := range n.members {
		told[m] = m.tell(l)
	}
	return told
}

func closed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
