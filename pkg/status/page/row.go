package page

import (
	"slices"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

// row is one App. The clusters' own manifests count as one.
type row struct {
	Name string
	// cells is in the order of the columns, and leaves out the clusters that do not have the App.
	cells []*cell
	// Changed is true if the newest revision brought new content, or some is on its way.
	Changed bool
	// tone is the worst in the clusters that can be read, or else unknown.
	tone tone
}

// judge sums up an App. A cluster that has yet to read a commit cannot know that it changes the App, but the others tell.
func (r *row) judge() {
	r.Changed = slices.ContainsFunc(r.cells, func(c *cell) bool {
		return !isStale(c.Cluster.Cluster) && (c.Fresh || c.isUnderWay() || c.App.Reason == state.RolledBack)
	})
	var read tally
	for _, c := range r.cells {
		if r.Changed && c.Cluster.behind && c.Condition.Tone == ready {
			c.Condition = behindCondition(state.Status{})
		}
		if c.Condition.Tone != unknown {
			read[c.Condition.Tone]++
		}
	}
	r.tone = read.worst()
	if read.Total() == 0 {
		r.tone = unknown
	}
}

func (r *row) Href() string { return appHref(r.Name) }

// choose returns the App's cell in a cluster, or else the one that most needs a look.
func (r *row) choose(cluster string) *cell {
	if i := slices.IndexFunc(r.cells, func(c *cell) bool { return c.Cluster.Name == cluster }); i >= 0 {
		return r.cells[i]
	}
	return mostPressing(r.cells)
}
