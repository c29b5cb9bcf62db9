package volumes

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
)

// follow keeps a bound claim, its stand-in and its host claim in step.
func (c *controller) follow(ctx context.Context, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume, host *corev1.PersistentVolumeClaim) (time.Duration, error) {
	if !holds(c.link.ID, host, volume.Spec.CSI.VolumeHandle) {
		return c.pinIfAbandoned(ctx, claim, volume)
	}
	// After an adoption or a restore, this is the claim whose deletion counts.
	if host.Annotations[bindingAnnotation] != binding(volume) {
		next := host.DeepCopy()
		next.Annotations[bindingAnnotation] = binding(volume)
		return 0, patch(ctx, c.link.Host.Client.CoreV1().PersistentVolumeClaims(host.Namespace).Patch, host, next)
	}
	if host.Status.Phase != corev1.ClaimBound {
		return c.pinIfAbandoned(ctx, claim, volume)
	}
	if err := c.report(ctx, claim, volume, host); err != nil {
		return 0, err
	}
	err := c.grow(ctx, claim, host)
	if _, refused := errors.AsType[*link.Refusal](err); refused || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		c.recorder.Eventf(claim, corev1.EventTypeWarning, "VolumeResizeFailed", "the volume cannot grow in %s: %v", c.config.Host.Name, err)
		return refusalPause, nil
	}
	return 0, err
}

// pinIfAbandoned pins a volume whose first pod has gone before the host made it.
// The next pod could otherwise be placed anywhere.
func (c *controller) pinIfAbandoned(ctx context.Context, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) (time.Duration, error) {
	const pause, timeToBindAPod = 2 * time.Second, 10 * time.Second
	if volume.Spec.NodeAffinity != nil {
		return 0, nil
	}
	placedHere := func(pod *cluster.Pod) bool { return c.link.Node(pod.NodeName) != nil }
	if time.Since(volume.CreationTimestamp.Time) < timeToBindAPod || slices.ContainsFunc(c.using(client.ObjectKeyFromObject(claim)), placedHere) {
		return pause, nil
	}
	next := volume.DeepCopy()
	next.Spec.NodeAffinity = pinToNode(c.config, c.link.Node(claim.Annotations[storagehelpers.AnnSelectedNode]))
	return 0, patch(ctx, c.link.Home.Client.CoreV1().PersistentVolumes().Patch, volume, next)
}

// report brings home where the volume can be reached from, its size, and how its growth is going.
func (c *controller) report(ctx context.Context, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume, host *corev1.PersistentVolumeClaim) error {
	home, size := c.link.Home.Client.CoreV1(), corev1.ResourceList{corev1.ResourceStorage: *host.Status.Capacity.Storage()}
	nextVolume := volume.DeepCopy()
	nextVolume.Spec.Capacity = size
	if volume.Spec.NodeAffinity == nil {
		var behind *corev1.PersistentVolume
		if choosesNodes(c.config) {
			var err error
			if behind, err = c.link.Host.Client.CoreV1().PersistentVolumes().Get(ctx, host.Spec.VolumeName, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		nextVolume.Spec.NodeAffinity = pin(c.config, reach(c.config, behind, c.link.HostNodes.List()))
	}
	if err := patch(ctx, home.PersistentVolumes().Patch, volume, nextVolume); err != nil {
		return err
	}
	nextClaim := claim.DeepCopy()
	nextClaim.Status.Capacity, nextClaim.Status.Conditions = size, withResizing(claim.Status.Conditions, host.Status.Conditions)
	return patch(ctx, home.PersistentVolumeClaims(claim.Namespace).Patch, claim, nextClaim, "status")
}

// withResizing returns a home claim's conditions, with the host's in place of those about growth.
func withResizing(home, host []corev1.PersistentVolumeClaimCondition) []corev1.PersistentVolumeClaimCondition {
	resizing := func(condition corev1.PersistentVolumeClaimCondition) bool {
		return slices.Contains([]corev1.PersistentVolumeClaimConditionType{
			corev1.PersistentVolumeClaimResizing, corev1.PersistentVolumeClaimFileSystemResizePending,
			corev1.PersistentVolumeClaimControllerResizeError, corev1.PersistentVolumeClaimNodeResizeError,
		}, condition.Type)
	}
	conditions := slices.DeleteFunc(slices.Clone(home), resizing)
	for _, condition := range host {
		if resizing(condition) {
			conditions = append(conditions, condition)
		}
	}
	return conditions
}

// grow passes on a request for more than the volume has. That may be less than
// the last request, which is how a user backs out of one that was too large.
func (c *controller) grow(ctx context.Context, claim, host *corev1.PersistentVolumeClaim) error {
	wanted := *claim.Spec.Resources.Requests.Storage()
	if wanted.Cmp(*host.Status.Capacity.Storage()) <= 0 || wanted.Equal(*host.Spec.Resources.Requests.Storage()) {
		return nil
	}
	next := host.DeepCopy()
	next.Spec.Resources.Requests[corev1.ResourceStorage] = wanted
	return c.withinQuota(ctx, c.config, next, func() error {
		return patch(ctx, c.link.Host.Client.CoreV1().PersistentVolumeClaims(host.Namespace).Patch, host, next)
	})
}
