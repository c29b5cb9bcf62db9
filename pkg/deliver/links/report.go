package links

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Home holds what a home shows of its links.
type Home struct {
	reports map[string]*corev1.ConfigMap
	nodes   map[string][]*corev1.Node
}

// ReadHome takes two requests, however many links the home has.
func ReadHome(ctx context.Context, client kubernetes.Interface) (Home, error) {
	ofLinks := metav1.ListOptions{LabelSelector: ofAnyLink}
	reports, err := client.CoreV1().ConfigMaps(contract.Namespace).List(ctx, ofLinks)
	if err != nil {
		return Home{}, err
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, ofLinks)
	if err != nil {
		return Home{}, err
	}
	return NewHome(pointersTo(reports.Items), pointersTo(nodes.Items)), nil
}

func pointersTo[T any](items []T) (pointers []*T) {
	for i := range items {
		pointers = append(pointers, &items[i])
	}
	return pointers
}

// NewHome takes a home's ConfigMaps and Nodes that have contract.LinkLabel.
func NewHome(reports []*corev1.ConfigMap, nodes []*corev1.Node) Home {
	home := Home{reports: map[string]*corev1.ConfigMap{}, nodes: map[string][]*corev1.Node{}}
	for _, report := range reports {
		home.reports[report.Name] = report
	}
	for _, node := range nodes {
		id := node.Labels[contract.LinkLabel]
		home.nodes[id] = append(home.nodes[id], node)
	}
	return home
}

// Objects returns a link's status ConfigMap, which may be nil, and its virtual nodes.
func (h Home) Objects(linkID string) (*corev1.ConfigMap, []*corev1.Node) {
	return h.reports[contract.LinkStatusName(linkID)], h.nodes[linkID]
}

func readReport(ctx context.Context, client kubernetes.Interface, linkID string) (contract.LinkStatus, error) {
	var report contract.LinkStatus
	stored, err := client.CoreV1().ConfigMaps(contract.Namespace).Get(ctx, contract.LinkStatusName(linkID), metav1.GetOptions{})
	if err == nil {
		err = json.Unmarshal([]byte(stored.Data[contract.LinkStatusKey]), &report)
	} else if apierrors.IsNotFound(err) {
		err = nil
	}
	return report, err
}
