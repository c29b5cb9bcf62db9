package contract

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// HostLabel is on every virtual node, and holds its host's name.
	HostLabel = "exclave.dev/host"
	// VirtualTaint keeps pods off virtual nodes unless a policy steers them there.
	VirtualTaint = "exclave.dev/virtual"
	// PoolLabel is on a Pool node, and holds its pool's name.
	PoolLabel = "exclave.dev/pool"
	// ModeLabel is on every virtual node, and holds its NodeMode.
	ModeLabel = "exclave.dev/node-mode"
)

// LinkDown is the reason of a virtual node whose agent cannot reach the host.
const LinkDown = "LinkDown"

// PolicyLabelPrefix starts every PolicyLabel.
const PolicyLabelPrefix = "policy.exclave.dev/"

// PolicyLabel is on the virtual nodes that a policy's pods may use. Pods ask for
// it instead of naming hosts, so one that is waiting can use a host added later.
// Its value is "true", or the host's place in the policy's preferHosts.
func PolicyLabel(policy string) string { return PolicyLabelPrefix + labelValue(policy) }

// Nodes says how a host appears at home.
type Nodes struct {
	Mode      NodeMode `json:"mode"`
	Pools     []Pool   `json:"pools,omitempty"`
	KeepNames bool     `json:"keepNames,omitempty"`
	// Selector says which host nodes count.
	Selector NodeSelector      `json:"selector,omitzero"`
	Labels   map[string]string `json:"labels,omitempty"`
	Taints   []corev1.Taint    `json:"taints,omitempty"`
	Elastic  *Elastic          `json:"elastic,omitempty"`
}

// Pool is a group of host nodes that appears as one virtual node.
type Pool struct {
	Name     string       `json:"name"`
	Selector NodeSelector `json:"selector"`
	Elastic  *Elastic     `json:"elastic,omitempty"`
}

// NodeSelector picks host nodes. All the parts that are given must match, so
// the zero value picks every node.
type NodeSelector struct {
	Names []string `json:"names,omitempty"`
	metav1.LabelSelector
}

// NodeMode says how many virtual nodes stand for a host.
type NodeMode string

// The node modes.
const (
	NodesAggregate NodeMode = "Aggregate"
	NodesPool      NodeMode = "Pool"
	NodesPerNode   NodeMode = "PerNode"
)

// AggregateNodeName names the one node that stands for a host.
func AggregateNodeName(host string) string { return "exclave-" + host }

// PoolNodeName names the node that stands for a pool.
func PoolNodeName(host, pool string) string { return "exclave-" + host + "-" + pool }

// PerNodeName names the node that stands for one of the host's.
func (l *Link) PerNodeName(hostNode string) string {
	if l.Nodes.KeepNames {
		return hostNode
	}
	return hostNode + "." + l.Host.Name
}

// NodeLabels returns the labels of the virtual node of that name. The pool is
// empty unless it is a Pool node. A PerNode node has these over its host node's.
func (l *Link) NodeLabels(name, pool string) map[string]string {
	labels := map[string]string{}
	if l.Nodes.Mode != NodesPerNode {
		labels[corev1.LabelOSStable] = "linux"
	}
	maps.Copy(labels, l.Host.Labels)
	maps.Copy(labels, l.Nodes.Labels)
	if pool != "" {
		labels[PoolLabel] = pool
	}
	for _, offload := range l.Offloads {
		for _, carried := range offload.Carried() {
			if !offload.Leaving {
				labels[PolicyLabel(carried.Policy)] = carried.policyLabelValue()
			}
		}
	}
	labels[corev1.LabelHostname] = labelValue(name)
	labels[HostLabel] = l.Host.Name
	labels[LinkLabel] = l.ID
	labels[ModeLabel] = string(l.Nodes.Mode)
	labels["type"] = "virtual-kubelet"
	// Without this, losing many virtual nodes at once slows eviction from real ones.
	labels["node.kubernetes.io/exclude-disruption"] = "true"
	labels[corev1.LabelNodeExcludeBalancers] = "true"
	// AKS's and GKE's controllers leave alone the nodes that have these.
	labels["kubernetes.azure.com/managed"] = "false"
	labels["components.gke.io/gke-unmanaged-node"] = "true"
	return labels
}

// ProviderID is a virtual node's. A cloud's controller deletes a node that has none once
// it is not Ready, and its pods with it. It cannot change, so it depends on the name alone.
func ProviderID(node string) string { return "exclave://" + node }

// NodeTaints returns the taints of one of a link's virtual nodes.
func (l *Link) NodeTaints(node string) []corev1.Taint {
	return append([]corev1.Taint{{Key: VirtualTaint, Value: l.virtualTaintValue(node), Effect: corev1.TaintEffectNoSchedule}}, l.Nodes.Taints...)
}

// Cordoned reports whether a link's nodes take no new pods.
func (l *Link) Cordoned() bool { return l.Leaving || l.Host.State != Active }

// MirroredAnnotation on a PerNode node says, as JSON, what the agent has put on it and may take off again.
// A cordon is among those when its field "cordoned" is true.
const MirroredAnnotation = "exclave.dev/mirrored"

// NodeCondition is zero if the node has none of that type.
func NodeCondition(node *corev1.Node, kind corev1.NodeConditionType) corev1.NodeCondition {
	for _, c := range node.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.NodeCondition{}
}

// NodeReady is true of a node whose Ready condition is True.
func NodeReady(node *corev1.Node) bool {
	return NodeCondition(node, corev1.NodeReady).Status == corev1.ConditionTrue
}
