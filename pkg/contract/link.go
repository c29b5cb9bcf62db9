package contract

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

const (
	// LinkKey holds a Link as JSON, in the ConfigMap that LinkName names.
	LinkKey = "link.json"
	// LinkVersion is the version of Link that this release writes and reads.
	LinkVersion = 1
	// LinkConfig is ConfigLabel's value on a ConfigMap that holds a Link.
	LinkConfig = "link"
)

// Link is all that an agent knows of the fleet about one link.
type Link struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Fleet   string `json:"fleet"`
	Peering string `json:"peering"`
	Home    Home   `json:"home"`
	Host    Host   `json:"host"`
	Agent   Agent  `json:"agent"`
	Nodes   Nodes  `json:"nodes"`
	// Quota is the most that the home may use of the host, over all its namespaces.
	Quota      corev1.ResourceList `json:"quota,omitempty"`
	Scheduling Scheduling          `json:"scheduling"`
	Network    Network             `json:"network"`
	// Image is Exclave's own, which some host pods run first. ImagePullSecrets names the Secrets that pull it.
	Image            string   `json:"image,omitempty"`
	ImagePullSecrets []string `json:"imagePullSecrets,omitempty"`
	// Offloads is sorted by home namespace.
	Offloads []Offload `json:"offloads,omitempty"`
	// Leaving is true of a link that has left Git: it takes no new pods and serves the rest.
	Leaving bool `json:"leaving,omitempty"`
}

// Cluster is one end of a link.
type Cluster struct {
	Name string `json:"name"`
	// Endpoints are its API server's URLs, tried in turn before the credential's.
	Endpoints []string `json:"endpoints,omitempty"`
	PodCIDRs  []string `json:"podCIDRs,omitempty"`
	// ClusterDomain is empty for DefaultClusterDomain.
	ClusterDomain string `json:"clusterDomain,omitempty"`
}

// Domain returns the domain of the cluster's DNS names.
func (c Cluster) Domain() string { return cmp.Or(c.ClusterDomain, DefaultClusterDomain) }

// Home is the cluster where users create pods.
type Home struct {
	Cluster
	RunsPods bool `json:"runsPods"`
	// UnseenPods is true of a Routed home that runs no pods, and offloads other namespaces
	// to other hosts. Nothing there can tell the link those pods' addresses.
	UnseenPods bool `json:"unseenPods,omitempty"`
	// RoutedCIDRs holds the pod ranges of the home's Routed and Gateway hosts, unless the link is Routed.
	RoutedCIDRs []string `json:"routedCIDRs,omitempty"`
}

// Host is the cluster where they run, with its terms.
type Host struct {
	Cluster
	State        State             `json:"state"`
	Labels       map[string]string `json:"labels,omitempty"`
	PodSecurity  string            `json:"podSecurity"`
	StorageClass string            `json:"storageClass,omitempty"`
	// Shared is true of a host that has other homes too.
	Shared bool `json:"shared,omitempty"`

	// StorageClasses are the host's classes that a home claim gets by naming one.
	StorageClasses []string `json:"storageClasses,omitempty"`
	// PriorityClasses are the host's classes that a home pod gets by naming one.
	PriorityClasses []string `json:"priorityClasses,omitempty"`
}

// Agent says where a link's agent runs, and how the home API server reaches it.
type Agent struct {
	RunIn RunIn `json:"runIn"`
	// Cluster is empty for an External agent.
	Cluster string `json:"cluster,omitempty"`
	// Address is set when the home runs no pods. The home API server then dials
	// it, at the node port of the Service that KubeletServiceName names.
	Address string `json:"address,omitempty"`
	// Replicas is also how many pods each of the link's relays has.
	Replicas int32 `json:"replicas"`
	// Certificate is nil for one from the home's usual signer.
	Certificate *Certificate `json:"certificate,omitempty"`
}

// Certificate says where the kubelet port's certificate comes from. One field is set.
type Certificate struct {
	// SignerName is a signer at home.
	SignerName string `json:"signerName,omitempty"`
	// SecretName is a TLS Secret in Namespace, beside the link's config.
	SecretName string `json:"secretName,omitempty"`
}

// State is a host's place in its life. A Retired host has no links.
type State string

// The states.
const (
	Active   State = "Active"
	Cordoned State = "Cordoned"
	Draining State = "Draining"
	Lost     State = "Lost"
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

// HasPodAddresses reports whether a pod's own address reaches it from the other cluster.
func (n Network) HasPodAddresses() bool { return n == Routed || n == Gateway }
