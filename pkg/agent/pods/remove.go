package pods

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// evictOrphan removes a host pod and its template, once home confirms that their pod is no more.
func (c *Controller) evictOrphan(ctx context.Context, key types.NamespacedName, host *corev1.Pod) error {
	template := c.template(key)
	if template == nil && (host == nil || host.DeletionTimestamp != nil && len(host.Finalizers) == 0) {
		return nil
	}
	var live types.UID
	if home, err := c.Link.Home.Client.CoreV1().Pods(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{}); err == nil {
		live = home.UID
		// Nothing will bind a pod that was left to the host, once the Peering no longer has it schedule.
		stranded := home.Spec.NodeName == "" && !contested(home) && c.Config.Scheduling != contract.SchedulingHost
		// A pod on trial may have the name of any scheduler.
		stranded = stranded && contract.SentFor(home) == ""
		recalled := host != nil && homeUID(host) == live && misplaced(home, host)
		if taken, err := c.boundElsewhere(ctx, home); err != nil {
			return err
		} else if taken || stranded || recalled {
			return c.withdraw(ctx, key, host)
		}
	} else if client.IgnoreNotFound(err) != nil && !c.homeHasEnded(key.Namespace, err) {
		return err
	}
	if template != nil && template.Labels[templateUIDLabel] != string(live) {
		if err := c.discard(ctx, key); err != nil {
			return err
		}
	}
	if host == nil || homeUID(host) == live {
		return nil
	}
	if err := c.deleteHostPod(ctx, host, nil); err != nil {
		return err
	}
	return c.release(ctx, host)
}

// homeHasEnded is true if home has taken back a namespace that has left Git, which it does
// only once the link has no pods in it.
func (c *Controller) homeHasEnded(namespace string, err error) bool {
	offload := c.Config.Offload(namespace)
	return apierrors.IsForbidden(err) && (offload == nil || offload.Leaving)
}

// stop deletes a host pod with its home pod's grace period, and reports on it while it ends.
func (c *Controller) stop(ctx context.Context, in Input, host *corev1.Pod) error {
	if err := c.discard(ctx, client.ObjectKeyFromObject(in.Home)); err != nil {
		return err
	}
	var grace *int64
	if seconds := in.Home.DeletionGracePeriodSeconds; seconds != nil {
		// With none, the host would forget the pod while its containers still ran.
		grace = new(max(*seconds, 1))
	}
	if err := c.deleteHostPod(ctx, host, grace); err != nil {
		return err
	}
	if !cluster.Finished(in.Home) {
		if _, err := c.bringStatusHome(ctx, in.Home, host); err != nil {
			return err
		}
	}
	return c.release(ctx, host)
}

func (c *Controller) deleteHostPod(ctx context.Context, host *corev1.Pod, grace *int64) error {
	if given := host.DeletionGracePeriodSeconds; given != nil && (grace == nil || *given <= *grace) {
		return nil
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: grace, Preconditions: metav1.NewUIDPreconditions(string(host.UID))}
	return client.IgnoreNotFound(c.Link.Host.Client.CoreV1().Pods(host.Namespace).Delete(ctx, host.Name, options))
}

// stuckAfter is how long past its grace period a host pod is taken to be stuck.
const stuckAfter = time.Minute

// passOnDeletion tells a pod's controller that the host is taking the pod away. On
// a node that has died, the host pod would otherwise be ending for ever.
func (c *Controller) passOnDeletion(ctx context.Context, home, host *corev1.Pod) (time.Duration, error) {
	if ownerKind(home) == "" {
		return 0, nil
	}
	// A pod that runs to completion first gets the time to show how it ended.
	if wait := time.Until(host.DeletionTimestamp.Add(stuckAfter)); wait > 0 && !replaceable(home) {
		return wait, nil
	}
	options := metav1.NewPreconditionDeleteOptions(string(home.UID))
	return 0, client.IgnoreNotFound(c.Link.Home.Client.CoreV1().Pods(home.Namespace).Delete(ctx, home.Name, *options))
}

// giveUp deletes by version, so that a pod which has just been scheduled is spared.
func (c *Controller) giveUp(ctx context.Context, in Input, host *corev1.Pod) error {
	why := fmt.Sprintf("its node in %s is cordoned or has been deleted", c.Config.Host.Name)
	if remadeElsewhere(in) && !replaceable(in.Home) {
		return c.placeAgain(ctx, in, host, why)
	}
	if host.DeletionTimestamp == nil {
		if err := c.Link.Host.Client.CoreV1().Pods(host.Namespace).Delete(ctx, host.Name, *metav1.NewRVDeletionPrecondition(host.ResourceVersion)); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	message := why + "; run the pod on another"
	c.Recorder.Event(in.Home, corev1.EventTypeWarning, "NoNodeFits", message)
	_, err := c.writeStatus(ctx, in.Home, failedStatus(in.Home.Status, "NoNodeFits", message, now()))
	return err
}

// conclude gives a home pod its last status, and then completes its deletion.
func (c *Controller) conclude(ctx context.Context, in Input) error {
	home, key := in.Home, client.ObjectKeyFromObject(in.Home)
	// A deletion that was cut short also leaves a pod with no grace, and nothing else would finish it.
	if grace := home.DeletionGracePeriodSeconds; grace != nil && *grace == 0 && cluster.Finished(home) && len(home.Finalizers) > 0 {
		return nil // Only finalizers hold it now.
	}
	if gone, err := c.confirmGone(ctx, in); err != nil || !gone {
		return err
	}
	if err := c.discard(ctx, key); err != nil {
		return err
	}
	if !cluster.Finished(home) {
		status := lostStatus(c.Config, home, c.Deleted.get(home), now())
		if _, err := c.writeStatus(ctx, home, status); err != nil {
			return err
		}
		if status.Reason == "LostInHost" {
			c.Recorder.Event(home, corev1.EventTypeWarning, status.Reason, status.Message)
		}
	}
	c.Deleted.forget(key)
	if home.DeletionTimestamp == nil && !replaceable(home) {
		return nil
	}
	return c.deleteHomePod(ctx, home)
}

// syncWithoutHost lets a deleted pod go that never crossed, once the host has ended
// a leaving link. It would otherwise keep the link from leaving home.
func (c *Controller) syncWithoutHost(ctx context.Context, key types.NamespacedName) error {
	if health, _ := c.Link.Host.Health.Get(); !health.Unauthorized || !c.Config.Leaving || !c.Link.Home.Up() {
		return nil
	}
	if home := c.input(key).Home; home != nil && home.DeletionTimestamp != nil && !made(home) &&
		(ptr.Deref(home.DeletionGracePeriodSeconds, 0) > 0 || len(home.Finalizers) == 0) {
		return c.deleteHomePod(ctx, home)
	}
	return nil
}

func (c *Controller) deleteHomePod(ctx context.Context, home *corev1.Pod) error {
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(home.UID))}
	return client.IgnoreNotFound(c.Link.Home.Client.CoreV1().Pods(home.Namespace).Delete(ctx, home.Name, options))
}

// confirmGone asks the host itself whether a home pod has no host pod, and none on its way.
func (c *Controller) confirmGone(ctx context.Context, in Input) (bool, error) {
	if in.Offload == nil {
		return true, nil
	}
	if _, err := c.fencing.current(ctx); err != nil {
		return false, err
	}
	host, err := c.liveHostPod(ctx, in.Offload.HostNamespace, in.Home.Name)
	if apierrors.IsForbidden(err) && (!made(in.Home) || c.Link.HasNoNamespace(in.Offload.HostNamespace)) {
		return true, nil // A host may give up a namespace before home does, or never grant it.
	}
	return err == nil && (host == nil || homeUID(host) != in.Home.UID), err
}

func (c *Controller) liveHostPod(ctx context.Context, namespace, name string) (*corev1.Pod, error) {
	pod, err := c.Link.Host.Client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return pod, nil
}
