package pods

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

func (c *Controller) follow(ctx context.Context, in Input, host *corev1.Pod) (time.Duration, error) {
	if in.Home.Spec.NodeName == "" && host.Spec.NodeName != "" {
		return 0, c.bind(ctx, in, host.Spec.NodeName)
	}
	if err := c.letStart(ctx, in, host); err != nil {
		return 0, err
	}
	// The write comes back through the watch, and the rest is done then.
	if wrote, err := c.bringStatusHome(ctx, in.Home, host); err != nil || wrote {
		return 0, err
	}
	if slices.Contains(host.Finalizers, unrecordedFinalizer) {
		if _, sent := c.released.Get(host.UID); sent { // The cache has yet to show that.
			return releaseShown, nil
		}
		return 0, c.release(ctx, host)
	}
	if in.Offload == nil || cluster.Finished(host) {
		return 0, nil
	}
	if host.DeletionTimestamp != nil {
		return c.passOnDeletion(ctx, in.Home, host)
	}
	if err := errors.Join(c.update(ctx, in, host), c.store(ctx, in, host)); err != nil {
		if isRefusal(err) {
			c.Recorder.Eventf(in.Home, corev1.EventTypeWarning, "UpdateRefused", "a change has not reached %s: %v", c.Config.Host.Name, err)
			return 30 * time.Second, nil
		} else if errors.Is(err, errBehind) {
			return time.Second, nil
		}
		return 0, err
	}
	if unschedulable(host) && in.Node != nil {
		return c.awaitRoom(ctx, in, host)
	}
	if metav1.GetControllerOf(host) == nil { // The link may not be able to read the namespace yet.
		return 30 * time.Second, nil
	}
	return 0, nil
}

// writeStatus writes only a status that differs, and only over the version that it was made from.
func (c *Controller) writeStatus(ctx context.Context, home *corev1.Pod, status corev1.PodStatus) (bool, error) {
	if equality.Semantic.DeepEqual(home.Status, status) {
		return false, nil
	}
	next := home.DeepCopy()
	next.Status = status
	return c.sendStatus(ctx, next)
}

// sendStatus also carries the pod's labels and annotations, and reports whether home changed anything.
func (c *Controller) sendStatus(ctx context.Context, next *corev1.Pod) (bool, error) {
	if next.Spec.NodeName != "" && made(next) {
		metav1.SetMetaDataLabel(&next.ObjectMeta, contract.ServedByLabel, c.Link.ID)
	}
	written, err := c.Link.Home.Client.CoreV1().Pods(next.Namespace).UpdateStatus(ctx, next, metav1.UpdateOptions{})
	// An older home drops the fields that it does not know, and then nothing has changed.
	return err != nil || written.ResourceVersion != next.ResourceVersion, client.IgnoreNotFound(err)
}

// releaseShown is how long the cache is given to show a release, before that is sent again.
const releaseShown = 2 * time.Second

// release lets a host pod be deleted. Call it only once home has recorded the pod, or has no need to.
func (c *Controller) release(ctx context.Context, host *corev1.Pod) error {
	if host == nil || !slices.Contains(host.Finalizers, unrecordedFinalizer) {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"$deleteFromPrimitiveList/finalizers":[%q]}}`, host.UID, unrecordedFinalizer)
	_, err := c.Link.Host.Client.CoreV1().Pods(host.Namespace).Patch(ctx, host.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	if err == nil {
		c.released.Set(host.UID, nil, releaseShown)
	}
	return client.IgnoreNotFound(err)
}

// update carries over what may change in a running pod. One refusal holds up none of the others.
func (c *Controller) update(ctx context.Context, in Input, host *corev1.Pod) error {
	applied := lastSynced(host).Size
	var resizeErr error
	if wanted := size(&in.Home.Spec); wanted != applied {
		if resizeErr = c.resize(ctx, in, host); resizeErr == nil {
			applied = wanted
		}
	}
	next := withChanges(in, host, applied)
	ownerErr := c.setOwner(ctx, next)
	return errors.Join(resizeErr, ownerErr, c.patch(ctx, host, next), c.addEphemeral(ctx, in, host))
}

func (c *Controller) resize(ctx context.Context, in Input, host *corev1.Pod) error {
	next := resized(in.Home, host)
	if next == nil {
		return nil
	}
	if err := c.quota.reserve(in.Home.UID, next); err != nil {
		return err
	}
	err := c.patch(ctx, host, next, "resize")
	if err != nil {
		c.quota.record(in.Home.UID, host)
	}
	if apierrors.IsNotFound(err) {
		return link.Refuse("Unsupported", "it cannot resize a running pod; make the pod again")
	}
	return err
}

// patch sends the difference alone, which spares the fields of a host that is newer than the agent.
func (c *Controller) patch(ctx context.Context, host, next *corev1.Pod, subresource ...string) error {
	if equality.Semantic.DeepEqual(host, next) {
		return nil
	}
	base := host.DeepCopy()
	base.UID = "" // The patch then names the UID, and fails on any other pod of this name.
	patch, err := client.StrategicMergeFrom(base).Data(next)
	if err == nil {
		_, err = c.Link.Host.Client.CoreV1().Pods(host.Namespace).Patch(ctx, host.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, subresource...)
	}
	return err
}
