package pods

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations that cluster-autoscaler reads.
const (
	safeToEvict        = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeToEvictVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	daemonSetPod       = "cluster-autoscaler.kubernetes.io/daemonset-pod"
)

// setOwner gives a host pod a controller, without which kubectl drain refuses it. That is
// its Namespace: deleting any other owner would be a new way to lose the pod.
func (c *Controller) setOwner(ctx context.Context, host *corev1.Pod) error {
	if metav1.GetControllerOf(host) != nil {
		return nil
	}
	namespace, err := c.hostNamespaces.get(ctx, host.Namespace)
	if namespace != nil {
		host.OwnerReferences = append(host.OwnerReferences, metav1.OwnerReference{
			APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID, Controller: new(true),
		})
	}
	return err
}

// autoscalerHints tells the host's cluster-autoscaler what it would have read from the home
// pod's owner. A pod that would keep a node at home keeps one in the host.
func autoscalerHints(in Input) map[string]string {
	kind := ownerKind(in.Home)
	if kind == "DaemonSet" {
		return map[string]string{daemonSetPod: "true"}
	}
	disposable := strings.Split(in.Home.Annotations[safeToEvictVolumes], ",")
	keepsData := slices.ContainsFunc(in.Home.Spec.Volumes, func(v corev1.Volume) bool {
		local := v.HostPath != nil || v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory
		return local && !slices.Contains(disposable, v.Name)
	})
	if keepsData || !slices.Contains([]string{"ReplicaSet", "ReplicationController", "StatefulSet", "Job"}, kind) {
		return nil
	}
	return map[string]string{safeToEvict: "true"}
}
