package volumes

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/internal/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// byClaim finds stand-ins by the name of the home claim that they were made for.
const byClaim = "claim"

func (c *controller) openCaches(ctx context.Context) {
	l := c.link
	core := func(c kubernetes.Interface) rest.Interface { return c.CoreV1().RESTClient() }
	storage := func(c kubernetes.Interface) rest.Interface { return c.StorageV1().RESTClient() }

	standIns := source(core, &corev1.PersistentVolume{}, "persistentvolumes", "", contract.LinkLabel)
	standIns.Indexes = cache.Indexers{byClaim: func(object any) ([]string, error) {
		volume := object.(*corev1.PersistentVolume)
		return []string{madeFor(volume.Labels[contract.LinkLabel], volume).String()}, nil
	}}
	c.standIns = cluster.Open[corev1.PersistentVolume](ctx, l.Informers, l.Home, standIns)
	c.classes = cluster.Open[storagev1.StorageClass](ctx, l.Informers, l.Home, source(storage, &storagev1.StorageClass{}, "storageclasses", "", ""))

	claims := func(in *cluster.Connection, namespace, selector string) *cluster.Cache[corev1.PersistentVolumeClaim] {
		return cluster.Open[corev1.PersistentVolumeClaim](ctx, l.Informers, in, source(core, &corev1.PersistentVolumeClaim{}, "persistentvolumeclaims", namespace, selector))
	}
	c.homeClaims, c.hostClaims = map[string]*cluster.Cache[corev1.PersistentVolumeClaim]{}, map[string]*cluster.Cache[corev1.PersistentVolumeClaim]{}
	for _, offload := range c.config.Offloads {
		c.homeClaims[offload.Namespace] = claims(l.Home, offload.Namespace, "")
		c.hostClaims[offload.Namespace] = claims(l.Host, offload.HostNamespace, contract.LinkLabel+"="+l.ID)
	}
}

func source(group func(kubernetes.Interface) rest.Interface, example runtime.Object, resource, namespace, selector string) cluster.Source {
	requests := func(c *cluster.Connection) *cache.ListWatch {
		return cache.NewFilteredListWatchFromClient(group(c.Client), resource, namespace, func(options *metav1.ListOptions) { options.LabelSelector = selector })
	}
	return cluster.Source{
		Name:    resource + " " + namespace + " " + selector,
		Example: example,
		List: func(ctx context.Context, c *cluster.Connection, options metav1.ListOptions) (runtime.Object, error) {
			return requests(c).ListWithContext(ctx, options)
		},
		Watch: func(ctx context.Context, c *cluster.Connection, options metav1.ListOptions) (watch.Interface, error) {
			return requests(c).WatchWithContext(ctx, options)
		},
		Slim: func(object any) (any, error) {
			if meta, ok := object.(metav1.Object); ok {
				meta.SetManagedFields(nil)
			}
			return object, nil
		},
	}
}
