package copies

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

var errBehind = errors.New("the caches have yet to show a pod that runs in the host")

// confirmCurrent asks the host whether usage knows all the link's pods in a namespace.
// A new leader's caches may lack those that the last one made, whose copies would
// then look unused. Once is enough, as every later pod goes through Ensure.
func (c *Copier) confirmCurrent(ctx context.Context, offload *contract.Offload) error {
	hostNamespace := offload.HostNamespace
	// Home may take back a namespace that is leaving before the host does.
	if !c.link.HostPods.Covers(hostNamespace) || !c.link.HomePods.Covers(offload.Namespace) && !c.leaving(offload.Namespace) {
		c.current.Delete(hostNamespace)
		return errBehind
	}
	if _, confirmed := c.current.Load(hostNamespace); confirmed {
		return nil
	}
	pods, err := c.link.Host.Client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(hostNamespace).
		List(ctx, metav1.ListOptions{LabelSelector: contract.LinkLabel + "=" + c.link.ID})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		homeUID, cached := types.UID(pod.Annotations[cluster.HomeUIDAnnotation]), c.link.HostPods.Get(hostNamespace, pod.Name)
		over := pod.DeletionTimestamp != nil || cached != nil && cached.UID == pod.UID && cached.Finished
		if homeUID != "" && !over && !c.usage.knows(homeUID) {
			return errBehind
		}
	}
	c.current.Store(hostNamespace, true)
	return nil
}
