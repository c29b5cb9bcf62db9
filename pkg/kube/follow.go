package kube

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

// Selection is some objects of one resource.
type Selection struct {
	Resource  schema.GroupVersionResource
	Namespace string
	Labels    string
	Fields    string
}

// Follow keeps store current until ctx ends. It tells failed of each error, and tries again.
func (c *Client) Follow(ctx context.Context, s Selection, store cache.ReflectorStore, failed func(error)) {
	narrow := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector, options.FieldSelector = s.Labels, s.Fields
		return options
	}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if options.ResourceVersion == "0" {
				// A lagging server's copy could hide a write that was just made.
				options.ResourceVersion = ""
			}
			return c.Dynamic.Resource(s.Resource).Namespace(s.Namespace).List(ctx, narrow(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return c.Streams.Resource(s.Resource).Namespace(s.Namespace).Watch(ctx, narrow(options))
		},
	}
	Reflect(ctx, source, &unstructured.Unstructured{}, store, failed)
}

// Reflect runs a reflector until ctx ends. Unlike client-go's own loop, it gives each error to failed and logs nothing.
func Reflect(ctx context.Context, source cache.ListerWatcher, example runtime.Object, store cache.ReflectorStore, failed func(error)) {
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 6, Cap: 10 * time.Second}
	quiet := logr.Discard()
	ctx = logr.NewContext(ctx, quiet)
	reflector := cache.NewReflectorWithOptions(source, example, store, cache.ReflectorOptions{Logger: &quiet, Backoff: new(backoff)})
	_ = backoff.DelayWithReset(clock.RealClock{}, time.Minute).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		if err := reflector.ListAndWatchWithContext(ctx); err != nil && ctx.Err() == nil {
			failed(err)
		}
		return false, nil
	})
}
