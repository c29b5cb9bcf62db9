package contract

import "time"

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
}
