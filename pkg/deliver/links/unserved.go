package links

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// failUnserved does the agent's last duty in a namespace that a link has lost. Admission lets a pod be bound
// to the link's nodes until the link's rights go, which is a moment after the namespace was found empty.
// No agent sees such a pod, so it would stay Pending for good, and once deleted stay Terminating.
func failUnserved(ctx context.Context, home kubernetes.Interface, linkID, namespace string) error {
	nodes, err := virtualNodes(ctx, home, ofLink(linkID))
	if err != nil {
		return err
	}
	pods, err := podsOn(ctx, home, namespace, nodes...)
	if err != nil {
		return err
	}
	failed, terminating := sortUnserved(pods)
	for _, pod := range failed {
		if _, err := home.CoreV1().Pods(namespace).UpdateStatus(ctx, &pod, metav1.UpdateOptions{}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	_, err = forceDelete(ctx, home, terminating)
	return err
}

// sortUnserved returns the pods that never started, as failed, and those that somebody has deleted already.
// A failed pod is replaced by its controller, and its deletion waits for no kubelet.
func sortUnserved(pods []corev1.Pod) (failed, terminating []corev1.Pod) {
	for _, pod := range pods {
		switch {
		case pod.DeletionTimestamp != nil:
			terminating = append(terminating, pod)
		case pod.Status.Phase == corev1.PodPending:
			pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, "HostClosed"
			pod.Status.Message = "Git no longer lets this namespace run on " + pod.Spec.NodeName + "; run the pod elsewhere"
			failed = append(failed, pod)
		}
	}
	return failed, terminating
}
