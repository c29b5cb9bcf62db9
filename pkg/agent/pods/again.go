package pods

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/placer"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// A bound pod cannot be unbound, so it is placed again by being deleted, for its controller to make another.
// The reason contract.PlacingAgain in its status records that intent before its host pod goes.

// recheckPause is how often a bound pod that has waited too long looks for room elsewhere. Looking costs no request.
const recheckPause = 5 * time.Second

// remadeElsewhere is true of a pod that has not started, and whose controller would make one that may go to another node.
func remadeElsewhere(in Input) bool {
	home := in.Home
	if in.Offload == nil || in.Link.Scheduling == contract.SchedulingHost || home.Status.Phase != corev1.PodPending || home.Status.StartTime != nil {
		return false
	}
	// Admission gives no affinity to a pod that names its node, as the next one would.
	if home.Spec.Affinity == nil || home.Spec.Affinity.NodeAffinity == nil || home.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	return ofJob(home) || replaceable(home) && ownerKind(home) != "DaemonSet"
}

func ofJob(home *corev1.Pod) bool {
	owner := metav1.GetControllerOf(home)
	return owner != nil && owner.Kind == "Job" && owner.APIVersion == batchv1.SchemeGroupVersion.String()
}

// untracked is true of a pod whose Job would not count its work, and so would have it done again.
func untracked(home *corev1.Pod) bool {
	return ofJob(home) && !slices.Contains(home.Finalizers, batchv1.JobTrackingFinalizer)
}

// betterOffElsewhere is true of such a pod if another node has room, and no volume or group ties it to this one.
func (c *Controller) betterOffElsewhere(in Input) bool {
	home := in.Home
	return remadeElsewhere(in) &&
		!slices.ContainsFunc(home.Spec.Volumes, func(v corev1.Volume) bool { return cluster.ClaimName(home, &v) != "" }) &&
		placer.FitsElsewhere(in.Link, home, c.Link.HomeNodes.List())
}

// awaitRoom is for a bound pod that the host cannot schedule. It waits without limit while no other node would do.
func (c *Controller) awaitRoom(ctx context.Context, in Input, host *corev1.Pod) (time.Duration, error) {
	if left := c.waitLeft(in, host, host.CreationTimestamp.Time); left > 0 || !remadeElsewhere(in) {
		return left, nil
	}
	if !c.betterOffElsewhere(in) {
		return recheckPause, nil
	}
	return 0, c.placeAgain(ctx, in, host, fmt.Sprintf("it has waited too long for room in %s, and another node has some", c.Config.Host.Name))
}

// placeAgain removes a pod that has not started, and its host pod unless that is nil.
func (c *Controller) placeAgain(ctx context.Context, in Input, host *corev1.Pod, why string) error {
	status := in.Home.Status.DeepCopy()
	status.Reason, status.Message = contract.PlacingAgain, why+"; its controller makes another, and does not count this one as failed"
	if _, err := c.writeStatus(ctx, in.Home, *status); err != nil {
		return err
	}
	// By version, so that a pod which has just been scheduled is spared. Its next status then clears the reason.
	if host != nil {
		if err := c.Link.Host.Client.CoreV1().Pods(host.Namespace).Delete(ctx, host.Name, *metav1.NewRVDeletionPrecondition(host.ResourceVersion)); err != nil {
			return err
		}
	}
	c.Recorder.Event(in.Home, corev1.EventTypeNormal, contract.PlacingAgain, status.Message)
	return c.dismiss(ctx, in.Home)
}

// dismiss deletes a home pod that has no host pod. A Job counts only the pods that go with its finalizer on.
func (c *Controller) dismiss(ctx context.Context, home *corev1.Pod) error {
	if err := c.discard(ctx, client.ObjectKeyFromObject(home)); err != nil {
		return err
	}
	if slices.Contains(home.Finalizers, batchv1.JobTrackingFinalizer) {
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"$deleteFromPrimitiveList/finalizers":[%q]}}`, home.UID, batchv1.JobTrackingFinalizer)
		if _, err := c.Link.Home.Client.CoreV1().Pods(home.Namespace).Patch(ctx, home.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return c.deleteHomePod(ctx, home)
}
