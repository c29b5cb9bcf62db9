package links

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/linkrules"
)

// Awaits says which pod a departure still waits for, as far as one cluster can
// tell: as its home, as its host, or as the third cluster where its agent runs.
// It returns nothing when the departure is over.
func Awaits(ctx context.Context, client kubernetes.Interface, d Departure, configs []contract.Link) (string, error) {
	pods, err := homePods(ctx, client, d)
	if pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !linkrules.Occupies(pod) }); err == nil && len(pods) == 0 {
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

// homePods lists a departure's pods on virtual nodes.
func homePods(ctx context.Context, client kubernetes.Interface, d Departure) ([]corev1.Pod, error) {
	if d.Mapped != "" {
		return nil, nil
	}
	nodes, err := virtualNodes(ctx, client, ofLink(d.Link))
	if err != nil {
		return nil, err
	}
	nodes = slices.DeleteFunc(nodes, func(node corev1.Node) bool { return d.Node != "" && node.Name != d.Node })
	return podsOn(ctx, client, d.Namespace, nodes...)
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
