package volumes

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
)

// protectionFinalizer holds a deleted claim while any pod names it, even one that has finished.
const protectionFinalizer = "kubernetes.io/pvc-protection"

// release deletes the volume of a claim that has been deleted, and reports whether nothing is left
// to do. It asks both clusters afresh, and deletes only the versions that it has judged.
func (c *controller) release(ctx context.Context, name string) (done bool, err error) {
	standIns := c.link.Home.Client.CoreV1().PersistentVolumes()
	volume, err := found(standIns.Get(ctx, name, metav1.GetOptions{}))
	if err != nil || volume == nil || madeFor(c.link.ID, volume).Name == "" {
		return true, err
	}
	host, err := c.liveHostClaim(ctx, hostNamespace(volume), madeFor(c.link.ID, volume).Name)
	if err != nil {
		return false, err
	}
	switch dispose(c.config, volume, host) {
	case keep:
		return true, nil
	case deleteBoth:
		if err := c.link.Host.Client.CoreV1().PersistentVolumeClaims(host.Namespace).Delete(ctx, host.Name, exactly(host)); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		c.link.Log.Info("deleted the volume of a deleted claim", "claim", madeFor(c.link.ID, volume))
		// The stand-in stays as the proof of that deletion, until nothing holds the host claim.
		return false, nil
	case unprotect:
		if done, err := c.unprotect(ctx, host); err != nil || !done {
			return false, client.IgnoreNotFound(err)
		}
	case deleteStandIn:
	}
	return true, client.IgnoreNotFound(standIns.Delete(ctx, name, exactly(volume)))
}

// unprotect does to a host claim what was done to its home claim. Argo Workflows removes the
// finalizer there, so that a volume is freed while its finished pods stay for their logs.
// A pod that has not finished keeps its protection.
func (c *controller) unprotect(ctx context.Context, host *corev1.PersistentVolumeClaim) (done bool, err error) {
	inHost := c.link.Host.Client.CoreV1()
	unfinished, err := inHost.Pods(host.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil || slices.ContainsFunc(unfinished.Items, func(pod corev1.Pod) bool { return mounts(&pod, host.Name) }) {
		return false, err
	}
	next := host.DeepCopy()
	next.Finalizers = slices.DeleteFunc(next.Finalizers, func(finalizer string) bool { return finalizer == protectionFinalizer })
	return true, patch(ctx, inHost.PersistentVolumeClaims(host.Namespace).Patch, host, next)
}

func mounts(pod *corev1.Pod, claim string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return cluster.ClaimName(pod, &volume) == claim })
}
