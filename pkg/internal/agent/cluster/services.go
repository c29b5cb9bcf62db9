package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
)

// ByService finds EndpointSlices by their Service's name.
const ByService = "service"

// Services is the source of a namespace's Services, or with a name, of that one alone.
func Services(namespace, name string) Source {
	var selector string
	if name != "" {
		selector = metav1.ObjectNameField + "=" + name
	}
	return Source{
		Name:    "services " + namespace + "/" + name,
		Example: &corev1.Service{},
		List: func(ctx context.Context, c *Connection, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = selector
			return c.Client.CoreV1().Services(namespace).List(ctx, options)
		},
		Watch: func(ctx context.Context, c *Connection, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = selector
			return c.Client.CoreV1().Services(namespace).Watch(ctx, options)
		},
		Slim: ctrlcache.TransformStripManagedFields(),
	}
}

// Slices is the source of a namespace's EndpointSlices that have some labels.
func Slices(namespace, selector string) Source {
	return Source{
		Name:    "endpointslices " + namespace + " " + selector,
		Example: &discoveryv1.EndpointSlice{},
		List: func(ctx context.Context, c *Connection, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = selector
			return c.Client.DiscoveryV1().EndpointSlices(namespace).List(ctx, options)
		},
		Watch: func(ctx context.Context, c *Connection, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return c.Client.DiscoveryV1().EndpointSlices(namespace).Watch(ctx, options)
		},
		Slim: ctrlcache.TransformStripManagedFields(),
		Indexes: cache.Indexers{ByService: func(object any) ([]string, error) {
			return []string{object.(*discoveryv1.EndpointSlice).Labels[discoveryv1.LabelServiceName]}, nil
		}},
	}
}
