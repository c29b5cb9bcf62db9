package status

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/report"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// Link is one link's status.
type Link struct {
	Home    string `json:"home"`
	Host    string `json:"host"`
	Peering string `json:"peering"`
	// State is the host's, in Git. A link that is Draining is still Ready.
	State      fleet.State `json:"state"`
	Ready      bool        `json:"ready"`
	Message    string      `json:"message,omitempty"`
	Since      time.Time   `json:"since,omitzero"`
	Nodes      int         `json:"nodes"`
	ReadyNodes int         `json:"readyNodes"`
	// Unread is true when its home could not be read, so that it may be up though it is not Ready.
	Unread bool `json:"unread,omitempty"`
	// Loading is true until a Model has had its home's first answer.
	Loading bool `json:"loading,omitempty"`
	// AsOf is zero while the rest is current. Of a link that is cut, it is when home noticed.
	AsOf time.Time `json:"asOf,omitzero"`
	// VirtualNodes is sorted by name.
	VirtualNodes []VirtualNode `json:"virtualNodes,omitempty"`
	// Usage is nil, and Resources empty, until an agent that counts pods has reported.
	Usage     *contract.LinkUsage `json:"usage,omitempty"`
	Resources []Resource          `json:"resources,omitempty"`
	Expires   contract.Expiry     `json:"expires,omitzero"`

	scope report.Scope
	// hostState is the host's own state, as the agent last brought it home.
	hostState string
}

// VirtualNode is one of the nodes that stand for a host at home.
type VirtualNode struct {
	Name          string `json:"name"`
	Ready         bool   `json:"ready"`
	Unschedulable bool   `json:"unschedulable,omitempty"`
	// Message says why it is not Ready.
	Message string `json:"message,omitempty"`
	// Allocatable is what it offers the link's pods, those that run included.
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
}

type (
	// Resource is a link's use of one resource.
	Resource = report.Resource
	// Pod says where a home pod runs, or why it waits and what to change.
	Pod = report.Pod
)

// PodOf describes any pod of a home. Link.Has tells whose it is.
func PodOf(pod *corev1.Pod) Pod { return report.PodOf(pod) }

// Has is true of a pod that is the link's, and of one with no host yet that the link could take.
func (l Link) Has(pod Pod) bool { return l.scope.Has(pod) }

// UnreadLink is a link as Git has it, with why no more is known.
func UnreadLink(f *fleet.Fleet, link fleet.Link, why string) Link {
	return Link{
		Home: link.Home, Host: link.Host, Peering: link.Peering, State: f.Cluster(link.Host).State, Message: why,
		scope: report.Scope{ID: contract.LinkID(link.Home, link.Host), Host: link.Host, Policies: link.Policies},
	}
}

// LinkOf describes a link from what its home has: the ConfigMap that contract.LinkStatusName
// names, which may be nil, and the nodes whose contract.LinkLabel is the link's. It changes neither.
func LinkOf(f *fleet.Fleet, link fleet.Link, stored *corev1.ConfigMap, nodes []*corev1.Node) Link {
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	health := links.HealthOf(stored, nodes)
	l := UnreadLink(f, link, health.Message)
	l.Ready, l.Since, l.Nodes, l.ReadyNodes = health.Ready, health.Since, len(nodes), health.ReadyNodes
	l.AsOf, l.Usage, l.Expires, l.hostState = report.CutSince(nodes), health.Usage, health.Expires, health.HostState
	for _, node := range nodes {
		l.VirtualNodes = append(l.VirtualNodes, virtualNodeOf(node))
		l.scope.Nodes = append(l.scope.Nodes, node.Name)
	}
	if l.Usage != nil {
		l.Resources = report.Resources(l.Usage.Requested, f.Peering(link.Peering).Quota, nodes)
		for _, namespace := range l.Usage.Namespaces {
			l.scope.Namespaces = append(l.scope.Namespaces, namespace.Name)
		}
	}
	return l
}

func virtualNodeOf(node *corev1.Node) VirtualNode {
	ready := contract.NodeCondition(node, corev1.NodeReady)
	v := VirtualNode{Name: node.Name, Ready: ready.Status == corev1.ConditionTrue, Unschedulable: node.Spec.Unschedulable, Allocatable: node.Status.Allocatable}
	if !v.Ready {
		v.Message = ready.Message
	}
	return v
}
