// Package status reads what a fleet's clusters say of themselves, into one model.
package status

import (
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

// Fleet is the status of some clusters and their links. It is also `status -o json`.
type Fleet struct {
	Source   string `json:"source"`
	Revision string `json:"revision,omitempty"`
	// Problem says why the source's newest revision is of no use.
	Problem  string    `json:"problem,omitempty"`
	Clusters []Cluster `json:"clusters"`
	Links    []Link    `json:"links"`
}

// Cluster is one cluster's status.
type Cluster struct {
	Name     string `json:"name"`
	Revision string `json:"revision,omitempty"`
	Ready    bool   `json:"ready"`
	// Holder is the reconciler that holds its Lease, if any.
	Holder string `json:"holder,omitempty"`
	// Via is the home at which a Pull cluster reported.
	Via string `json:"via,omitempty"`
	// Status is that of its manifests, unless those are settled and an App is not.
	state.Status
	// Apps is sorted by name. Of a cluster that reported at a home, it lists only what AppSummary names.
	Apps       []App            `json:"apps,omitempty"`
	AppSummary state.AppSummary `json:"appSummary,omitzero"`
}

// Link is one link's status.
type Link struct {
	Home       string    `json:"home"`
	Host       string    `json:"host"`
	Peering    string    `json:"peering"`
	Ready      bool      `json:"ready"`
	Message    string    `json:"message,omitempty"`
	Since      time.Time `json:"since,omitzero"`
	Nodes      int       `json:"nodes"`
	ReadyNodes int       `json:"readyNodes"`
}

// Healthy reports whether everything is Ready, apart from what was suspended on purpose.
func (f Fleet) Healthy() bool {
	unready := func(c Cluster) bool { return !Settled(c.Reason) }
	return f.Problem == "" && !slices.ContainsFunc(f.Clusters, unready) && !slices.ContainsFunc(f.Links, func(l Link) bool { return !l.Ready })
}
