package kube

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Single is a store for Follow, of a selection that names one object. It keeps
// nothing: it is called with each version of the object, and with nil when there is none.
type Single func(*unstructured.Unstructured)

// Add is for Follow.
func (s Single) Add(item any) error { s(item.(*unstructured.Unstructured)); return nil }

// Update is for Follow.
func (s Single) Update(item any) error { return s.Add(item) }

// Delete is for Follow.
func (s Single) Delete(any) error { s(nil); return nil }

// Replace is for Follow.
func (s Single) Replace(items []any, _ string) error {
	if len(items) == 0 {
		return s.Delete(nil)
	}
	return s.Add(items[0])
}

// Resync is for Follow.
func (Single) Resync() error { return nil }
