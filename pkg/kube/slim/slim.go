// Package slim lists a large cluster in little memory.
//
// Where a server cannot stream a list, client-go asks for all of it at once, and
// an informer's transform sees the first object only when the last has been decoded.
package slim

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/kube/resume"
)

// pageSize is about 4 MB of pods while they are decoded.
const pageSize = 100

// Reader is any of client-go's clients for one kind, whose lists are of type L.
type Reader[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// ListWatch reads the objects that a label and a field selector pick, and lists them as List does.
// Give its informer the same transform, for what is watched.
func ListWatch[L runtime.Object](client Reader[L], labels, fields string, keep cache.TransformFunc) *cache.ListWatch {
	return resume.Safely(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return List(keep, func(options metav1.ListOptions) (runtime.Object, error) {
				options.LabelSelector, options.FieldSelector = labels, fields
				return client.List(ctx, options)
			})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector, options.FieldSelector = labels, fields
			return client.Watch(ctx, options)
		},
	})
}

// List reads a page at a time, and holds only what keep returns, which must be a runtime.Object.
// It asks for the newest version. A server may answer for any other from its cache, which
// ignores the size of a page, and which may be from a time when a finished pod had yet to run.
func List(keep cache.TransformFunc, page func(metav1.ListOptions) (runtime.Object, error)) (runtime.Object, error) {
	all := &metainternalversion.List{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		list, err := page(options)
		if apierrors.IsResourceExpired(err) && options.Continue != "" {
			// etcd was compacted between two pages, and might be again.
			all.Items, options = nil, metav1.ListOptions{}
			continue
		}
		if err != nil {
			return nil, err
		}
		// With a copy of each item, one that is kept does not hold on to its page.
		if err := meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
			kept, err := keep(item)
			if err == nil {
				all.Items = append(all.Items, kept.(runtime.Object))
			}
			return err
		}); err != nil {
			return nil, err
		}
		position, err := meta.ListAccessor(list)
		if err != nil {
			return nil, err
		}
		all.ResourceVersion, options.Continue = position.GetResourceVersion(), position.GetContinue()
		if options.Continue == "" {
			return all, nil
		}
	}
}
