package kube

import (
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"
)

// Mirror is a store for Follow that keeps whole objects, and says when they change.
type Mirror struct {
	cache.Store
	changed func()
	listed  atomic.Bool
}

// NewMirror makes a mirror that calls changed after each change, from Follow's goroutine.
func NewMirror(changed func()) *Mirror {
	return &Mirror{changed: changed, Store: cache.NewStore(cache.MetaNamespaceKeyFunc, cache.WithTransformer(func(item any) (any, error) {
		item.(*unstructured.Unstructured).SetManagedFields(nil)
		return item, nil
	}))}
}

// Listed reports whether the first list has arrived. Until then, empty means nothing.
func (m *Mirror) Listed() bool { return m.listed.Load() }

// Objects returns what the mirror holds, which is read-only.
func (m *Mirror) Objects() []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, item := range m.List() {
		objects = append(objects, item.(*unstructured.Unstructured))
	}
	return objects
}

// Add is for Follow.
func (m *Mirror) Add(item any) error { defer m.changed(); return m.Store.Add(item) }

// Update is for Follow.
func (m *Mirror) Update(item any) error { defer m.changed(); return m.Store.Update(item) }

// Delete is for Follow.
func (m *Mirror) Delete(item any) error { defer m.changed(); return m.Store.Delete(item) }

// Replace is for Follow.
func (m *Mirror) Replace(items []any, resourceVersion string) error {
	defer m.changed()
	defer m.listed.Store(true)
	return m.Store.Replace(items, resourceVersion)
}
