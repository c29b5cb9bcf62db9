package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// ClusterHistory is what one cluster has run. It is one element of `history -o json`.
type ClusterHistory struct {
	Cluster string `json:"cluster"`
	// Error says why the cluster could not be read.
	Error string `json:"error,omitempty"`
	// Apps starts with the manifests, and leaves out what has no history.
	Apps []AppHistory `json:"apps"`
}

// AppHistory is the last contents of one App, the newest first.
type AppHistory struct {
	Name    string    `json:"name"`
	History []Release `json:"history"`
}

// Release is one content's time in force.
type Release struct {
	// Commit is where the content was read: its ref, or else its revision's commit. A folder has none.
	Commit string `json:"commit,omitempty"`
	state.Release
}

// History reads the history of the chosen Apps from each cluster that a reconciler may dial.
// With no fleet it asks the clusters that remember the source.
func History(ctx context.Context, r *reconcile.Reconciler, f *fleet.Fleet, apps fleet.AppChoice) []ClusterHistory {
	var readings map[string]reading
	if f == nil {
		readings = readRemembered(ctx, r)
	} else {
		var addresses []kube.Address
		for i := range f.Clusters {
			if r.Choice.Serves(&f.Clusters[i]) {
				addresses = append(addresses, kube.AddressOf(&f.Clusters[i]))
			}
		}
		readings, _ = readAll(ctx, r, f.Name, addresses, nil)
	}
	histories := []ClusterHistory{}
	for _, name := range slices.Sorted(maps.Keys(readings)) {
		histories = append(histories, historyOf(name, readings[name], apps))
	}
	return histories
}

func historyOf(cluster string, read reading, chosen fleet.AppChoice) ClusterHistory {
	history := ClusterHistory{Cluster: cluster, Apps: []AppHistory{}}
	if read.extent == nothing {
		history.Error = read.head.Status.Message
		return history
	}
	for _, app := range slices.Concat([]state.App{{Name: fleet.ManifestsApp, History: read.head.History}}, read.head.Apps) {
		if !chosen.Has(app.Name) || len(app.History) == 0 {
			continue
		}
		releases := make([]Release, len(app.History))
		for i, release := range app.History {
			releases[i] = releaseOf(release)
		}
		history.Apps = append(history.Apps, AppHistory{Name: app.Name, History: releases})
	}
	return history
}

func releaseOf(release state.Release) Release {
	_, commit, _ := strings.Cut(release.Revision, "sha1:")
	return Release{Commit: cmp.Or(release.Ref, commit), Release: release}
}
