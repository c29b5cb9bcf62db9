package fleet

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/text"
)

// Peering lends the capacity of some hosts to one home.
type Peering struct {
	Meta
	Home       string              `json:"home"`
	Hosts      Selector            `json:"hosts"`
	Nodes      Nodes               `json:"nodes"`
	Quota      corev1.ResourceList `json:"quota,omitempty"`
	Scheduling Scheduling          `json:"scheduling"`
	Network    Network             `json:"network"`
	Agent      Agent               `json:"agent"`
	// HostsPosition is where Hosts was written.
	HostsPosition text.Position `json:"hostsPosition,omitzero"`
}

// Selector picks clusters or nodes. All the parts that are given must match.
type Selector struct {
	Names            []string                          `json:"names,omitempty"`
	MatchLabels      map[string]string                 `json:"matchLabels,omitempty"`
	MatchExpressions []metav1.LabelSelectorRequirement `json:"matchExpressions,omitempty"`
}

// Nodes says how a host appears at home.
type Nodes struct {
	Mode      NodeMode          `json:"mode"`
	Pools     []Pool            `json:"pools,omitempty"`
	KeepNames bool              `json:"keepNames,omitempty"`
	Selector  *Selector         `json:"selector,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	Taints    []corev1.Taint    `json:"taints,omitempty"`
	Elastic   *Elastic          `json:"elastic,omitempty"`
}

// Pool is a group of host nodes that appears as one virtual node.
type Pool struct {
	Name     string   `json:"name"`
	Selector Selector `json:"selector"`
	Elastic  *Elastic `json:"elastic,omitempty"`
}

// Elastic says what a host's autoscaler can add.
type Elastic struct {
	NodeCapacity corev1.ResourceList `json:"nodeCapacity"`
	MaxNodes     int32               `json:"maxNodes"`
}

// Agent says where a peering's agent runs.
type Agent struct {
	RunIn       RunIn        `json:"runIn"`
	Cluster     string       `json:"cluster,omitempty"`
	Replicas    int32        `json:"replicas"`
	Certificate *Certificate `json:"certificate,omitempty"`
}

// Certificate says where the kubelet port's certificate comes from. One field is set.
type Certificate struct {
	SignerName string `json:"signerName,omitempty"`
	SecretName string `json:"secretName,omitempty"`
}

// NodeMode says how many virtual nodes stand for a host.
type NodeMode string

// The node modes.
const (
	NodesAggregate NodeMode = "Aggregate"
	NodesPool      NodeMode = "Pool"
	NodesPerNode   NodeMode = "PerNode"
)

// Scheduling says whose scheduler places a pod.
type Scheduling string

// The schedulers.
const (
	SchedulingHome Scheduling = "Home"
	SchedulingHost Scheduling = "Host"
)

// Network says how traffic crosses a link.
type Network string

// The networks.
const (
	Tunnel  Network = "Tunnel"
	Routed  Network = "Routed"
	Gateway Network = "Gateway"
)

// RunIn is a place for an agent.
type RunIn string

// The places.
const (
	RunInHome     RunIn = "Home"
	RunInHost     RunIn = "Host"
	RunInCluster  RunIn = "Cluster"
	RunInExternal RunIn = "External"
)
