package links

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Health is how a link stands, as its home sees it.
type Health struct {
	Ready      bool
	Message    string
	Since      time.Time
	Nodes      int
	ReadyNodes int
	// HostState is the host's own state as its agent last brought it home.
	HostState string
}

// Home holds what a home shows of its links.
type Home struct {
	reports map[string]map[string]string
	nodes   map[string][]corev1.Node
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
	home := Home{reports: map[string]map[string]string{}, nodes: map[string][]corev1.Node{}}
	for _, report := range reports.Items {
		home.reports[report.Name] = report.Data
	}
	for _, node := range nodes.Items {
		id := node.Labels[contract.LinkLabel]
		home.nodes[id] = append(home.nodes[id], node)
	}
	return home, nil
}

// Health sums up one link. An agent that is dead or cut off cannot take back
// its last report, so the link's nodes must bear it out.
func (h Home) Health(linkID string) Health {
	data := h.reports[contract.LinkStatusName(linkID)]
	health := Health{Nodes: len(h.nodes[linkID]), HostState: data[contract.StateKey]}
	var report contract.LinkStatus
	if json.Unmarshal([]byte(data[contract.LinkStatusKey]), &report) != nil {
		health.Message = "its agent has not reported"
		return health
	}
	var silence corev1.NodeCondition
	for _, node := range h.nodes[linkID] {
		for _, condition := range node.Status.Conditions {
			switch {
			case condition.Type != corev1.NodeReady:
			case condition.Status == corev1.ConditionTrue:
				health.ReadyNodes++
			default:
				silence = condition
			}
		}
	}
	health.Ready, health.Message, health.Since = report.Ready, report.Message, report.Since
	if report.Ready && health.ReadyNodes == 0 {
		health.Ready, health.Since = false, silence.LastTransitionTime.Time
		health.Message = fmt.Sprintf("no virtual node is Ready: %s", cmp.Or(silence.Message, "there are none"))
		if silence.Status == corev1.ConditionUnknown {
			health.Message = "its agent has stopped, or cannot reach home"
		}
	}
	return health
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
