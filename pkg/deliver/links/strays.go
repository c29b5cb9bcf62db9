package links

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
)

// sweepStrays deletes the pods that reached a link's nodes while home was taking their namespace
// from it. They never ran, and the agent, which can no longer see them, could not finish their deletion.
func sweepStrays(ctx context.Context, home kubernetes.Interface, linkID, namespace string) error {
	nodes, err := virtualNodes(ctx, home, ofLink(linkID))
	if err != nil {
		return err
	}
	pods, err := podsOn(ctx, home, namespace, nodes...)
	if err != nil {
		return err
	}
	_, err = forceDelete(ctx, home, slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodPending }))
	return err
}
