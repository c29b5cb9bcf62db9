package callers

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/kube/slim"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

// Informer returns what keeps the index filled with a namespace's pods that have some
// labels, and calls changed after each change. It keeps nothing of their specs but the ports.
func (i *Index) Informer(cluster kubernetes.Interface, namespace, selector string, changed func()) cache.Controller {
	set := func(now any) { i.Set(now.(*netpol.Pod)); changed() }
	keep := func(object any) (any, error) {
		if pod, whole := object.(*corev1.Pod); whole {
			return netpol.NewPod(pod), nil
		}
		return object, nil
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType:    &corev1.Pod{},
		ListerWatcher: slim.ListWatch(cluster.CoreV1().Pods(namespace), selector, "", keep),
		Transform:     keep,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: set,
			UpdateFunc: func(old, now any) {
				if uid := old.(*netpol.Pod).UID; uid != now.(*netpol.Pod).UID {
					i.Delete(uid)
				}
				set(now)
			},
			DeleteFunc: func(old any) {
				if missed, ok := old.(cache.DeletedFinalStateUnknown); ok {
					old = missed.Obj
				}
				if pod, ok := old.(*netpol.Pod); ok {
					i.Delete(pod.UID)
					changed()
				}
			},
		},
	})
	return informer
}
