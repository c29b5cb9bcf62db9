package cluster

import (
	"context"

	"k8s.io/client-go/tools/cache"
)

// Cache holds the objects of one Source. They are shared: never change one.
type Cache[T any] struct{ entry *entry }

// Get returns an object, or nil.
func (c *Cache[T]) Get(namespace, name string) *T {
	item, _, _ := c.entry.store.objects.GetByKey(cache.NewObjectName(namespace, name).String())
	object, _ := item.(*T)
	return object
}

// List returns every object, in no order.
func (c *Cache[T]) List() []*T { return typed[T](c.entry.store.objects.List()) }

// By returns the objects that have a value in one of the source's indexes.
func (c *Cache[T]) By(index, value string) []*T {
	items, _ := c.entry.store.objects.ByIndex(index, value)
	return typed[T](items)
}

// Synced reports whether the cache has been filled. Until then, absence means nothing.
func (c *Cache[T]) Synced() bool { return closed(c.entry.store.filled) }

// Filled is closed once the cache is Synced.
func (c *Cache[T]) Filled() <-chan struct{} { return c.entry.store.filled }

// Problem says why a cache is not Synced, if a request has failed.
func (c *Cache[T]) Problem() string {
	if c.Synced() {
		return ""
	}
	problem, _ := c.entry.problem.Get()
	return problem
}

// Forbidden reports whether the cluster forbids the cache's list or watch. It is then empty or out of date.
func (c *Cache[T]) Forbidden() bool { return c.entry.forbidden.Load() }

// OnChange calls handle for each object there is, and then for each change until
// ctx ends. The old object is nil for a new one, and the new one for a deleted one.
// The channel is closed when handle has seen all that there was.
func (c *Cache[T]) OnChange(ctx context.Context, handle func(old, now *T)) <-chan struct{} {
	return c.entry.store.listen(ctx, func(old, now any) {
		was, _ := old.(*T)
		is, _ := now.(*T)
		handle(was, is)
	})
}

func typed[T any](items []any) []*T {
	objects := make([]*T, len(items))
	for i, item := range items {
		objects[i] = item.(*T)
	}
	return objects
}
