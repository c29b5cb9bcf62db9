// Package status reads what a fleet's clusters say of themselves, into one model.
package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// Fleet is the status of some clusters and their links. It is also `status -o json`.
type Fleet struct {
	// Name is empty until Git or a cluster has told it.
	Name     string `json:"name,omitempty"`
	Source   string `json:"source"`
	Revision string `json:"revision,omitempty"`
	// ValidRevision is the last to have validated, which the clusters follow. It is Revision unless there is a Problem.
	ValidRevision string `json:"validRevision,omitempty"`
	// Problem says why the source's newest revision is of no use.
	Problem string `json:"problem,omitempty"`
	// Mistakes holds the first errors of a revision that does not validate, each with its file and line.
	Mistakes []string `json:"mistakes,omitempty"`
	// Loading is true until a Model has first heard from Git, or found the clusters without it.
	Loading bool `json:"loading,omitempty"`
	// Clusters is sorted by name, and Links by home and then host.
	Clusters []Cluster `json:"clusters"`
	Links    []Link    `json:"links"`
}

// Cluster is one cluster's status.
type Cluster struct {
	Name     string `json:"name"`
	Revision string `json:"revision,omitempty"`
	Ready    bool   `json:"ready"`
	// Wave, Delivery, State and Labels are what Git says. Without Git the wave is 0.
	Wave     int               `json:"wave"`
	Delivery fleet.Delivery    `json:"delivery,omitempty"`
	State    fleet.State       `json:"state,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	// Judged is the revision with which its Apps were last compared. An App that is Current needs nothing of it.
	Judged string `json:"judged,omitempty"`
	// Loading is true until a Model has had the cluster's first answer, or has given up on it. The reason is then Unknown.
	Loading bool `json:"loading,omitempty"`
	// LastSeen is set when the cluster cannot be read now, and its revision and Apps are as they were then.
	LastSeen time.Time `json:"lastSeen,omitzero"`
	// Missing says what the user's rights hide of it.
	Missing string `json:"missing,omitempty"`
	// Holder is the reconciler that holds its Lease, if any.
	Holder string `json:"holder,omitempty"`
	// Via is the home at which a Pull cluster reported.
	Via string `json:"via,omitempty"`
	// Status is that of its manifests, unless those are settled and an App is not.
	state.Status
	// Manifests is the status of its own manifests alone, which count as the App of that name.
	Manifests state.Status `json:"-"`
	// Apps is sorted by name. Of a cluster that reported at a home, Survey lists only what AppSummary names.
	Apps       []App            `json:"apps,omitempty"`
	AppSummary state.AppSummary `json:"appSummary,omitzero"`
}

// Healthy reports whether everything is Ready, apart from what was suspended on purpose.
func (f Fleet) Healthy() bool {
	unready := func(c Cluster) bool { return !Settled(c.Reason) }
	return f.Problem == "" && !slices.ContainsFunc(f.Clusters, unready) && !slices.ContainsFunc(f.Links, func(l Link) bool { return !l.Ready })
}

// Cluster returns the cluster of that name, or nil.
func (f Fleet) Cluster(name string) *Cluster {
	i, found := slices.BinarySearchFunc(f.Clusters, name, func(c Cluster, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		return nil
	}
	return &f.Clusters[i]
}

// App returns the cluster's App of that name, or nil. Its manifests are not among them.
func (c *Cluster) App(name string) *App { return findApp(c.Apps, name) }

// Lags is true of a cluster that has yet to read the source's valid revision. A folder's digest says nothing of a commit.
func (f Fleet) Lags(c *Cluster) bool {
	read := cmp.Or(c.Judged, c.Revision)
	alike := f.ValidRevision != "" && strings.Contains(read, "sha1:") == strings.Contains(f.ValidRevision, "sha1:")
	return alike && read != f.ValidRevision
}
