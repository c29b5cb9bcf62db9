package volumes

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	storagev1client "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// byClaim finds stand-ins by the name of the home claim that they were made for.
const byClaim = "claim"

func (c *controller) openCaches(ctx context.Context) {
	l := c.link
	c.standIns = cluster.Open[corev1.PersistentVolume](ctx, l.Informers, l.Home, standInSource())
	c.classes = cluster.Open[storagev1.StorageClass](ctx, l.Informers, l.Home, classSource())
	c.homeClaims, c.hostClaims = map[string]*cluster.Cache[corev1.PersistentVolumeClaim]{}, map[string]*cluster.Cache[corev1.PersistentVolumeClaim]{}
	for _, o := range c.config.Offloads {
		c.homeClaims[o.Namespace] = cluster.Open[corev1.PersistentVolumeClaim](ctx, l.Informers, l.Home, cluster.Claims(o.Namespace, cluster.Selector{}))
		c.hostClaims[o.Namespace] = cluster.Open[corev1.PersistentVolumeClaim](ctx, l.Informers, l.Host, cluster.Claims(o.HostNamespace, cluster.Selector{Labels: contract.LinkLabel + "=" + l.ID}))
	}
}

func standInSource() cluster.Source {
	source := cluster.NewSource("persistentvolumes", &corev1.PersistentVolume{}, cluster.Selector{Labels: contract.LinkLabel},
		func(c *kube.Connection) corev1client.PersistentVolumeInterface {
			return c.Client.CoreV1().PersistentVolumes()
		})
	source.Indexes = cache.Indexers{byClaim: func(object any) ([]string, error) {
		volume := object.(*corev1.PersistentVolume)
		return []string{madeFor(volume.Labels[contract.LinkLabel], volume).String()}, nil
	}}
	return source
}

func classSource() cluster.Source {
	return cluster.NewSource("storageclasses", &storagev1.StorageClass{}, cluster.Selector{},
		func(c *kube.Connection) storagev1client.StorageClassInterface {
			return c.Client.StorageV1().StorageClasses()
		})
}
