package copies

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ensureAll copies every object of a kind in a new pod's namespace.
func (c *Copier) ensureAll(ctx context.Context, k kind, pod *corev1.Pod) error {
	objects, err := c.listAtHome(ctx, k, pod.Namespace)
	if err != nil {
		return err
	}
	for _, object := range objects {
		// One bad object holds up only its own pods.
		if err := c.sync(ctx, key{k, pod.Namespace, object.Name}, object.ResourceVersion); err != nil && belongsTo(pod, k, object) {
			return err
		}
	}
	return nil
}

func (c *Copier) listAtHome(ctx context.Context, k kind, namespace string) ([]*metav1.PartialObjectMetadata, error) {
	list, err := c.link.Home.Client.Metadata.Resource(k.Resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	objects := make([]*metav1.PartialObjectMetadata, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}

// reflect brings a reflected object's copy up to date, and its status home. It returns when to look again.
func (c *Copier) reflect(ctx context.Context, k key) (time.Duration, error) {
	if k.Kind.group() && !c.wanted(k) {
		return c.withdraw(ctx, k)
	}
	p, err := c.refresh(ctx, k)
	if err != nil {
		return 0, err
	}
	if p.home == nil || p.host == nil {
		c.histories.forget(k)
		return 0, nil
	}
	if err := c.bringStatusHome(ctx, k, p); err != nil {
		return 0, err
	}
	switch {
	case k.Kind.everywhere() && c.leaving(k.Namespace):
		return linger, nil // It goes after the namespace's last pod.
	case k.Kind.group() && !c.usage.used(k):
		return max(time.Until(c.histories.get(k).keptUntil), time.Millisecond), nil
	case k.Kind.volcano():
		return c.explainPending(k, p), nil
	}
	return 0, nil
}

// withdraw looks after a PodGroup that has no pod in the host. Most are other hosts', and cost this one no request.
func (c *Copier) withdraw(ctx context.Context, k key) (time.Duration, error) {
	c.verified.Delete(k)
	cached := c.watches[scope{k.Kind, k.Namespace}].host.Get(c.config.Offload(k.Namespace).HostNamespace, k.Name)
	if cached != nil && isCopy(cached, c.link.ID) {
		if err := c.takeBackPending(ctx, k); err != nil {
			// Room in the host matters more than a phase that its next host will report anyway.
			c.link.Log.Warn("cannot reset the phase of a PodGroup that leaves the host", "namespace", k.Namespace, "name", k.Name, "error", err)
		}
		if _, err := c.refresh(ctx, k); err != nil {
			return 0, err
		}
	}
	if c.cachedVersion(k) == "" {
		c.histories.forget(k)
		return 0, nil
	}
	c.histories.change(k, func(h *history) { h.report, h.holdup = report{}, "" })
	return c.letPodsBeMade(ctx, k)
}
