package links

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/internal/apply"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// Awaits says which pod a departure still waits for, as far as one cluster can
// tell: as its home, as its host, or as the third cluster where its agent runs.
// It returns nothing when the departure is over.
func Awaits(ctx context.Context, client kubernetes.Interface, d Departure, configs []contract.Link) (string, error) {
	pods, err := homePods(ctx, client, d)
	if pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !apply.Occupies(pod) }); err == nil && len(pods) == 0 {
		pods, err = hostPods(ctx, client, d)
	}
	if len(pods) > 0 {
		return fmt.Sprintf("it is cordoned, and stays until its pods have gone, such as %s/%s", pods[0].Namespace, pods[0].Name), nil
	}
	at := slices.IndexFunc(configs, func(c contract.Link) bool { return c.ID == d.Link })
	if err != nil || at < 0 || d.Node != "" || d.Mapped != "" {
		return "", err
	}
	// Only the agent sees the other end's pods. Where a cluster has no pods of
	// its own to go by, even the report of a link that is down has to serve.
	report, err := readReport(ctx, client, d.Link)
	busy := slices.IndexFunc(report.Busy, func(namespace string) bool { return d.Namespace == "" || namespace == d.Namespace })
	if config := configs[at]; busy >= 0 && (runsInThirdCluster(config) || report.Ready && config.Agent.Cluster != "") {
		return "its agent still has pods in namespace " + report.Busy[busy], nil
	}
	return "", err
}

func hostPods(ctx context.Context, client kubernetes.Interface, d Departure) ([]corev1.Pod, error) {
	if d.Node != "" {
		return nil, nil
	}
	copies := labels.Set{contract.LinkLabel: d.Link}
	if d.Namespace != "" {
		copies[contract.NamespaceLabel] = d.Namespace
	}
	// Exclave's own pods, such as the link's relay, go with the link.
	hosted, err := client.CoreV1().Pods(d.Mapped).List(ctx, metav1.ListOptions{
		LabelSelector: copies.String(), FieldSelector: "metadata.namespace!=" + contract.Namespace, Limit: 1,
	})
	if err != nil {
		return nil, err
	}
	return hosted.Items, nil
}

func runsInThirdCluster(c contract.Link) bool {
	return c.Agent.Cluster != "" && c.Agent.Cluster != c.Home.Name && c.Agent.Cluster != c.Host.Name
}

// homePods lists the pods on a link's virtual nodes.
func homePods(ctx context.Context, client kubernetes.Interface, d Departure) ([]corev1.Pod, error) {
	nodes, err := virtualNodes(ctx, client, d.Link)
	if err != nil {
		return nil, err
	}
	var pods []corev1.Pod
	for _, node := range nodes {
		if d.Mapped != "" || d.Node != "" && node.Name != d.Node {
			continue
		}
		bound, err := client.CoreV1().Pods(d.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
		if err != nil {
			return nil, err
		}
		pods = append(pods, bound.Items...)
	}
	return pods, nil
}

func virtualNodes(ctx context.Context, client kubernetes.Interface, linkID string) ([]corev1.Node, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: contract.LinkLabel + "=" + linkID + "," + contract.HostLabel})
	if err != nil {
		return nil, err
	}
	return nodes.Items, nil
}

// FreeLost removes the home pods of a link whose host is Lost, without waiting
// for that host or for its agent, and returns how many there were.
func FreeLost(ctx context.Context, home kubernetes.Interface, linkID string) (int, error) {
	nodes, err := virtualNodes(ctx, home, linkID)
	if err != nil || len(nodes) == 0 {
		return 0, err
	}
	for _, node := range nodes {
		// The agent would cordon a PerNode node, but it may be lost with its host.
		if !node.Spec.Unschedulable && node.Labels[contract.ModeLabel] == string(contract.NodesPerNode) {
			if _, err := home.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{}); err != nil {
				return 0, err
			}
		}
	}
	pods, err := homePods(ctx, home, Departure{Link: linkID})
	freed := 0
	for _, pod := range pods {
		if pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0 && len(pod.Finalizers) > 0 {
			// Only its finalizers keep it.
			continue
		}
		now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		if err := home.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, now); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return freed, err
		}
		freed++
	}
	return freed, err
}
