package status

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// reading is what was learned of one cluster, before it is compared with Git.
type reading struct {
	// head's Status says why, if the state could not be read.
	head   state.Head
	extent extent
	// apps is those of a whole state.
	apps                 []App
	holder, via, missing string
	loading              bool
	lastSeen             time.Time
}

func readingOf(record state.Record) reading {
	read := reading{head: record.Head}
	read.head.Status = reconcile.StatusOf(record, nil)
	if record.Err == nil {
		read.extent, read.apps = wholeState, StoredApps(record.Apps, nil)
	}
	return read
}

// extent is how much of a cluster's state a reading holds.
type extent int

const (
	nothing extent = iota
	// summaryOnly is the head that came home over a link, which does not list the Apps.
	summaryOnly
	wholeState
)

// clusterOf describes the chosen Apps of a cluster, and reports false if it has none of them.
// The fleet is nil when Git cannot be read.
func clusterOf(name string, read reading, f *fleet.Fleet, chosen fleet.AppChoice) (Cluster, bool) {
	c := Cluster{Name: name, Revision: read.head.Revision, Judged: read.head.Judged, Holder: read.holder, Via: read.via, Delivery: read.head.Settings.Delivery}
	c.Loading, c.LastSeen, c.Missing = read.loading, read.lastSeen, read.missing
	manifests := read.head.Status
	var inGit []fleet.ClusterApp
	if f != nil {
		inGit = f.AppsIn(name)
		of := f.Cluster(name)
		c.Wave, c.Delivery, c.State, c.Labels = of.Wave, of.Delivery, of.State, of.Labels
		if of.Suspend {
			manifests = suspended(manifests)
		}
	}
	chosenInGit := slices.DeleteFunc(slices.Clone(inGit), func(app fleet.ClusterApp) bool { return !chosen.Has(app.Name) })
	switch read.extent {
	case wholeState:
		c.Apps = slices.DeleteFunc(slices.Clone(read.apps), func(app App) bool { return !chosen.Has(app.Name) })
		if f != nil {
			c.Apps = withGit(c.Apps, chosenInGit)
		}
		if reflect.DeepEqual(c.Apps, read.apps) {
			// A large fleet's memory is mostly these lists, so one copy is kept.
			c.Apps = read.apps
		}
	case summaryOnly:
		c.Apps = summarizedApps(read.head.AppSummary, inGit, chosen)
		if len(chosen) == 0 {
			c.AppSummary = read.head.AppSummary
		}
	case nothing:
	}
	c.Manifests, c.Status = manifests, Overall(manifests, c.Apps, chosen)
	if active := countActive(inGit); read.extent == summaryOnly && len(chosen) == 0 && c.Reason == state.Ready && c.AppSummary.Count < active {
		c.Reason, c.Message = state.NotApplied, fmt.Sprintf("it has taken %d of the %d Apps that Git gives it", c.AppSummary.Count, len(inGit))
	}
	c.Ready = c.Reason == state.Ready
	mayHaveThem := read.extent == nothing && (f == nil || len(chosenInGit) > 0)
	return c, chosen.Has(fleet.ManifestsApp) || len(c.Apps) > 0 || mayHaveThem
}

func countActive(apps []fleet.ClusterApp) (n int) {
	for _, app := range apps {
		if !app.Suspend {
			n++
		}
	}
	return n
}
