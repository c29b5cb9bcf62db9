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

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// Awaits says which pod a departure still waits for, as far as one cluster can
// tell: as its home, as its host, or as the third cluster where its agent runs.
// It returns nothing when the departure is over.
func Awaits(ctx context.Context, client kubernetes.Interface, d Departure, configs []contract.Link) (string, error) {
	pods, err := homePods(ctx, client, d, 1)
	if err != nil {
		return "", err
	}
	if len(pods) == 0 && d.Node == "" {
		copies := labels.Set{contract.LinkLabel: d.Link}
		if d.Namespace != "" {
			copies[contract.NamespaceLabel] = d.Namespace
		}
		hosted, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: copies.String()})
		if err != nil {
			return "", err
		}
		// Exclave's own pods, such as the link's relay, go with the link.
		pods = slices.DeleteFunc(hosted.Items, func(pod corev1.Pod) bool { return pod.Namespace == contract.Namespace })
	}
	if len(pods) > 0 {
		return fmt.Sprintf("it is cordoned, and stays until its pods have gone, such as %s/%s", pods[0].Namespace, pods[0].Name), nil
	}
	if !slices.ContainsFunc(configs, func(c contract.Link) bool { return c.ID == d.Link && runsInThirdCluster(c) }) {
		return "", nil
	}
	report, err := readReport(ctx, client, d.Link)
	if i := slices.IndexFunc(report.Busy, func(namespace string) bool { return d.Namespace == "" || namespace == d.Namespace }); i >= 0 {
		return "its agent still has pods in namespace " + report.Busy[i], nil
	}
	return "", err
}

func runsInThirdCluster(c contract.Link) bool {
	return c.Agent.Cluster != "" && c.Agent.Cluster != c.Home.Name && c.Agent.Cluster != c.Host.Name
}

// homePods lists the pods on a link's virtual nodes, up to limit a node; zero means all.
func homePods(ctx context.Context, client kubernetes.Interface, d Departure, limit int64) ([]corev1.Pod, error) {
	nodes, err := virtualNodes(ctx, client, d.Link)
	if err != nil {
		return nil, err
	}
	var pods []corev1.Pod
	for _, node := range nodes {
		if d.Node != "" && node.Name != d.Node {
			continue
		}
		bound, err := client.CoreV1().Pods(d.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name, Limit: limit})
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
	pods, err := homePods(ctx, home, Departure{Link: linkID}, 0)
	freed := 0
	for _, pod := range pods {
		if pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0 {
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
