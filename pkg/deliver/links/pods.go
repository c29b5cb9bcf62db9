package links

import (
	"context"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/sweep"
)

// ofAnyLink is a label selector, as ofLink's result is.
const ofAnyLink = contract.LinkLabel

func ofLink(id string) string { return contract.LinkLabel + "=" + id }

func virtualNodes(ctx context.Context, client kubernetes.Interface, links string) ([]corev1.Node, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: links + "," + contract.HostLabel})
	if err != nil {
		return nil, err
	}
	return nodes.Items, nil
}

func isPerNode(node corev1.Node) bool {
	return node.Labels[contract.ModeLabel] == string(contract.NodesPerNode)
}

func podsOn(ctx context.Context, client kubernetes.Interface, namespace string, nodes ...corev1.Node) ([]corev1.Pod, error) {
	var pods []corev1.Pod
	for _, node := range nodes {
		bound, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
		if err != nil {
			return nil, err
		}
		pods = append(pods, bound.Items...)
	}
	return pods, nil
}

// sentPods lists the pods on all of a home's virtual nodes.
func sentPods(ctx context.Context, home kubernetes.Interface) ([]corev1.Pod, error) {
	nodes, err := virtualNodes(ctx, home, ofAnyLink)
	if err != nil {
		return nil, err
	}
	return podsOn(ctx, home, metav1.NamespaceAll, nodes...)
}

// Pods lists a cluster's pods that cross any link, as their home or as their host.
func Pods(ctx context.Context, client kubernetes.Interface) ([]corev1.Pod, error) {
	hosted, err := client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: ofAnyLink + "," + contract.NamespaceLabel})
	if err != nil {
		return nil, err
	}
	sent, err := sentPods(ctx, client)
	return append(sent, hosted.Items...), err
}

// FreeLost removes the home pods of a link whose host is Lost, without waiting
// for that host or for its agent, and returns how many there were.
func FreeLost(ctx context.Context, home kubernetes.Interface, linkID string) (int, error) {
	nodes, err := virtualNodes(ctx, home, ofLink(linkID))
	if err != nil {
		return 0, err
	}
	for _, node := range nodes {
		if patch := cordonPatch(node); patch != nil {
			if _, err := home.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
				return 0, err
			}
		}
	}
	pods, err := podsOn(ctx, home, metav1.NamespaceAll, nodes...)
	if err != nil {
		return 0, err
	}
	return forceDelete(ctx, home, pods)
}

// cordonPatch cordons an open PerNode node, and is nil for any other. The agent would do that, but it may
// be lost with its host. The cordon is recorded as the agent's, which the agent lifts if the host returns.
func cordonPatch(node corev1.Node) []byte {
	if node.Spec.Unschedulable || !isPerNode(node) {
		return nil
	}
	// These fail only on a malformed path.
	mirrored, _ := sjson.Set(node.Annotations[contract.MirroredAnnotation], "cordoned", true)
	patch, _ := sjson.Set(`{"spec":{"unschedulable":true}}`, "metadata.annotations."+gjson.Escape(contract.MirroredAnnotation), mirrored)
	return []byte(patch)
}

// forceDelete is for home pods whose end no agent will confirm.
func forceDelete(ctx context.Context, home kubernetes.Interface, pods []corev1.Pod) (deleted int, err error) {
	for _, pod := range pods {
		if pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0 && len(pod.Finalizers) > 0 {
			continue // Only its finalizers keep it.
		}
		now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		if err := sweep.IgnoreGone(home.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, now)); err != nil {
			return deleted, err
		}
		deleted++
	}
	return deleted, nil
}
