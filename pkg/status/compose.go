package status

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// mostMistakes is how many of an invalid revision's errors a status keeps.
const mostMistakes = 20

// composer makes snapshots. A cluster of which there is nothing new costs it next to nothing.
type composer struct {
	source string
	choice reconcile.Choice

	last      *Fleet
	fleet     *fleet.Fleet
	described map[string]reading
}

// compose returns the snapshot, and whether that differs from the last.
func (c *composer) compose(source reconcile.SourceView, all map[string]*news) (*Fleet, bool) {
	next := &Fleet{
		Name: source.FleetName, Source: c.source, Revision: cmp.Or(source.Rejection.Revision, source.Revision), ValidRevision: source.Revision,
		Problem: withoutCredentials(source.Poll.Problem), Mistakes: Mistakes(source.Rejection.Mistakes),
		Loading: source.Poll.Began.IsZero() && len(source.Remembered) == 0, Clusters: []Cluster{}, Links: []Link{},
	}
	readings, homes := make(map[string]reading, len(all)), map[string]home{}
	for name, known := range all {
		readings[name], homes[name] = known.reading, known.home
	}
	if source.Fleet != nil {
		next.Links = append(next.Links, completeOverLinks(source.Fleet, c.choice, readings, homes)...)
	}
	for _, name := range slices.Sorted(maps.Keys(readings)) {
		if before, known := c.described[name]; known && source.Fleet == c.fleet && reflect.DeepEqual(before, readings[name]) {
			next.Clusters = append(next.Clusters, *c.last.Cluster(name))
		} else {
			next.Clusters = append(next.Clusters, wholeClusterOf(name, readings[name], source.Fleet))
		}
	}
	changed := !reflect.DeepEqual(next, c.last)
	c.last, c.fleet, c.described = next, source.Fleet, readings
	return next, changed
}

// wholeClusterOf is clusterOf with every App that Git gives the cluster, even if nothing is known of it there.
func wholeClusterOf(name string, read reading, f *fleet.Fleet) Cluster {
	c, _ := clusterOf(name, read, f, nil)
	if f == nil || read.extent == wholeState {
		return c
	}
	inGit := f.AppsIn(name)
	if read.extent == summaryOnly {
		c.Apps = withUnnamed(c.Apps, read.head.AppSummary, inGit, nil)
	} else {
		for _, app := range inGit {
			c.Apps = append(c.Apps, App{Name: app.Name, Status: state.Status{Reason: state.Unknown, Message: "its cluster's state is not known"}})
		}
	}
	c.Apps = withGit(c.Apps, inGit)
	return c
}

// Mistakes words the first errors among some problems.
func Mistakes(problems fleet.Problems) (mistakes []string) {
	for _, problem := range problems {
		if !problem.Warning && len(mistakes) < mostMistakes {
			mistakes = append(mistakes, withoutCredentials(problem.String()))
		}
	}
	return mistakes
}
