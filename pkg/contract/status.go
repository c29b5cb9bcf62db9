package contract

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// LinkStatusName names the ConfigMap in which an agent reports on a link. It
// keeps one at home, and one in the cluster where it runs.
func LinkStatusName(id string) string { return "exclave-status-" + id }

const (
	// LinkStatusKey holds a LinkStatus as JSON.
	LinkStatusKey = "link.json"
	// StateName names the ConfigMap in which a cluster keeps its own state.
	StateName = "exclave-state"
	// StateKey holds that state as JSON. An agent copies the host's, as it is,
	// beside LinkStatusKey at home: that is how a Pull cluster's status comes home.
	StateKey = "state.json"
)

// LinkStatus is written only when it changes. Whether the agent is alive shows
// in the Ready condition of the link's virtual nodes.
type LinkStatus struct {
	Version int  `json:"version"`
	Ready   bool `json:"ready"`
	// Message says why the link is not Ready, or warns of something while it is.
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since"`
	// Busy lists the home namespaces that have pods on this link, sorted.
	Busy []string `json:"busy,omitempty"`
	// Usage is nil until the agent has seen the home's pods, and from an agent that does not count them.
	Usage   *LinkUsage `json:"usage,omitempty"`
	Expires Expiry     `json:"expires,omitzero"`
}

// Expiry says when what a link authenticates with runs out. A zero time is never, or not known.
type Expiry struct {
	HomeCredential time.Time `json:"homeCredential,omitzero"`
	HostCredential time.Time `json:"hostCredential,omitzero"`
	// Certificate is the kubelet port's.
	Certificate time.Time `json:"certificate,omitzero"`
	// These tell what is short-lived, and renewed, from what is running out.
	HomeCredentialIssued time.Time `json:"homeCredentialIssued,omitzero"`
	HostCredentialIssued time.Time `json:"hostCredentialIssued,omitzero"`
	CertificateIssued    time.Time `json:"certificateIssued,omitzero"`
}

// LinkUsage sums up a link's pods, in a size that does not grow with their number.
type LinkUsage struct {
	Usage
	// Namespaces is sorted by name. MoreNamespaces counts the least busy ones, which it leaves out.
	Namespaces     []NamespaceUsage `json:"namespaces,omitempty"`
	MoreNamespaces int              `json:"moreNamespaces,omitempty"`
	// Waiting holds, for each reason, a few of the pods that have waited longest.
	Waiting []PodReport `json:"waiting,omitempty"`
}

// NamespaceUsage is one home namespace's part of a LinkUsage.
type NamespaceUsage struct {
	Name string `json:"name"`
	Usage
}

// Usage counts some pods that have not finished.
type Usage struct {
	Pods PodCounts `json:"pods"`
	// Requested is what the pods that are in the host ask for, by QuotaResource.
	Requested corev1.ResourceList `json:"requested,omitempty"`
}

// PodCounts counts pods by their PodState.
type PodCounts struct {
	Running  int `json:"running"`
	Waiting  int `json:"waiting"`
	Unplaced int `json:"unplaced"`
	// Reasons divides the waiting and the unplaced pods, the commonest first.
	Reasons []ReasonCount `json:"reasons,omitempty"`
}

// ReasonCount is how many pods wait for one reason.
type ReasonCount struct {
	State  PodState `json:"state"`
	Reason string   `json:"reason"`
	Pods   int      `json:"pods"`
}

// PodState is how far a pod has come on its way to a host.
type PodState string

// The states of a pod.
const (
	// PodUnplaced has no host yet. Each link that could take it counts it.
	PodUnplaced PodState = "Unplaced"
	// PodWaiting has a host, and does not run there yet.
	PodWaiting  PodState = "Waiting"
	PodRunning  PodState = "Running"
	PodFinished PodState = "Finished"
)

// PodReport says where a home pod runs, or why it does not.
type PodReport struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	State     PodState `json:"state"`
	// Since is when it started if it runs or has run, and else when it was made.
	Since time.Time `json:"since,omitzero"`
	// Node is its virtual node, and HostNode the real one. Each is empty until it has one.
	Node     string `json:"node,omitempty"`
	HostNode string `json:"hostNode,omitempty"`
	// Reason is one word. A running pod has one only while a container of it waits.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Advice says what to change. It is empty where waiting is all that it takes.
	Advice string `json:"advice,omitempty"`
}

// QuotaResource returns the one name for a resource that a quota may spell in several ways:
// cpu for requests.cpu, and pods for count/pods. A limit keeps its name, as in limits.cpu.
func QuotaResource(name corev1.ResourceName) corev1.ResourceName {
	return corev1.ResourceName(strings.TrimPrefix(strings.TrimPrefix(string(name), "requests."), "count/"))
}
