package pods

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// bringStatusHome writes what a host pod reports to its home pod, if that is news.
func (c *Controller) bringStatusHome(ctx context.Context, home, host *corev1.Pod) (bool, error) {
	next, due := withHostStatus(c.Config, home, host, now())
	if !due {
		return false, nil
	}
	return c.sendStatus(ctx, next)
}

// withHostStatus returns a home pod with its host pod's status, annotated with its host and its
// real node, and whether that calls for a write. The annotations wait for the write that the
// kubelet's first report brings, and so cost no request unless they are missing after it.
func withHostStatus(config *contract.Link, home, host *corev1.Pod, now metav1.Time) (*corev1.Pod, bool) {
	next := home.DeepCopy()
	next.Status = mergeStatus(config, home, host, now)
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, contract.HostAnnotation, config.Host.Name)
	delete(next.Annotations, contract.HostNodeAnnotation)
	if host.Spec.NodeName != "" {
		next.Annotations[contract.HostNodeAnnotation] = host.Spec.NodeName
	}
	overdue := host.Status.StartTime != nil && !maps.Equal(home.Annotations, next.Annotations)
	return next, overdue || !equality.Semantic.DeepEqual(home.Status, next.Status)
}
