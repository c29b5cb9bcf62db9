package status

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// followHome keeps a home's view of its links current, for as long as a session lasts.
func (f *follower) followHome(s *session) {
	wake := make(chan struct{}, 1)
	reports := &kube.Tracker[*corev1.ConfigMap]{Keep: typed[corev1.ConfigMap], Changed: func() { signal(wake) }, Selection: kube.Selection{
		Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), Namespace: contract.Namespace, Labels: contract.LinkLabel + ",!" + contract.FleetLabel,
	}}
	nodes := &kube.Tracker[*corev1.Node]{Keep: typed[corev1.Node], Changed: func() { signal(wake) }, Selection: kube.Selection{
		Resource: corev1.SchemeGroupVersion.WithResource("nodes"), Labels: contract.LinkLabel,
	}}
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { reports.Run(s.lifetime, s.client) })
	watching.Go(func() { nodes.Run(s.lifetime, s.client) })

	for {
		select {
		case <-s.lifetime.Done():
			return
		case <-wake:
		}
		reported, listed := reports.Now(), nodes.Now()
		if !reported.Answered || !listed.Answered {
			continue
		}
		view := links.NewHome(slices.Collect(maps.Values(reported.Items)), slices.Collect(maps.Values(listed.Items)))
		switch err := cmp.Or(reported.Err, listed.Err); {
		case err == nil:
			f.tell(f.Name, func(n *news) { n.home = home{Home: view, read: true} })
		case apierrors.IsForbidden(err):
			denied := errors.New("you need the right to list Nodes, and ConfigMaps in " + contract.Namespace)
			f.tell(f.Name, func(n *news) { n.home = home{err: denied} })
		case s.lifetime.Err() == nil:
			f.tell(f.Name, func(n *news) { n.home.lose(errors.New("it does not answer"), s.lastHeard()) })
		}
		kube.Pause(s.lifetime, gatherFor)
	}
}

// typed keeps an object without what is long and of no use to a reader.
func typed[T any](object *unstructured.Unstructured) (*T, bool) {
	object.SetManagedFields(nil)
	unstructured.RemoveNestedField(object.Object, "status", "images")
	result := new(T)
	return result, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, result) == nil
}
