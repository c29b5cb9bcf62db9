package cli

import (
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

// fleetStatus is `status -o json`.
type fleetStatus struct {
	Source   string          `json:"source"`
	Revision string          `json:"revision,omitempty"`
	Problem  string          `json:"problem,omitempty"`
	Clusters []clusterStatus `json:"clusters"`
	Links    []linkStatus    `json:"links"`
}

type clusterStatus struct {
	Name     string `json:"name"`
	Revision string `json:"revision,omitempty"`
	Ready    bool   `json:"ready"`
	Holder   string `json:"holder,omitempty"`
	// Via is the home at which a Pull cluster reported.
	Via string `json:"via,omitempty"`
	state.Status
}

type linkStatus struct {
	Home       string    `json:"home"`
	Host       string    `json:"host"`
	Peering    string    `json:"peering"`
	Ready      bool      `json:"ready"`
	Message    string    `json:"message,omitempty"`
	Since      time.Time `json:"since,omitzero"`
	Nodes      int       `json:"nodes"`
	ReadyNodes int       `json:"readyNodes"`
}

func newFleetStatus(clusters []reconcile.ClusterReport, links []reconcile.LinkReport) fleetStatus {
	status := fleetStatus{Clusters: []clusterStatus{}, Links: []linkStatus{}}
	for _, c := range clusters {
		status.Clusters = append(status.Clusters, clusterStatus{c.Name, c.Revision, c.Status.Reason == state.Ready, c.Holder, c.Via, c.Status})
	}
	for _, l := range links {
		status.Links = append(status.Links, linkStatus{l.Home, l.Host, l.Peering, l.Ready, l.Message, l.Since, l.Nodes, l.ReadyNodes})
	}
	return status
}

// finding leaves out clusters that were suspended on purpose.
func (s fleetStatus) finding() error {
	unready := func(c clusterStatus) bool { return !c.Ready && c.Reason != state.Suspended }
	if s.Problem != "" || slices.ContainsFunc(s.Clusters, unready) || slices.ContainsFunc(s.Links, func(l linkStatus) bool { return !l.Ready }) {
		return errFinding
	}
	return nil
}
