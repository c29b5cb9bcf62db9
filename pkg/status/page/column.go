package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/status"
)

// column is one cluster.
type column struct {
	*status.Cluster
	Condition condition
	// behind is true while it has not compared itself with the source's revision.
	behind bool
	// cells starts with the manifests, and is then sorted by name.
	cells []*cell
}

func (m *matrix) columnOf(c *status.Cluster, manifestsHistory []status.Release) *column {
	col := &column{Cluster: c, Condition: conditionOf(c.Reason), behind: c.Revision+c.Judged != "" && m.Lags(c)}
	manifests := &status.App{Name: fleet.ManifestsApp, Revision: c.Revision, Status: c.Manifests}
	if len(manifestsHistory) > 0 {
		manifests.Revision = manifestsHistory[0].Revision
	}
	own := m.cellOf(manifests, col)
	own.Fresh = own.Fresh && len(manifestsHistory) > 0
	if own.Condition.Tone == ready && (col.behind || c.Revision != cmp.Or(c.Judged, c.Revision)) {
		own.Condition = behindCondition(c.Manifests)
	}
	col.cells = append(make([]*cell, 0, len(c.Apps)+1), own)
	for i := range c.Apps {
		col.cells = append(col.cells, m.cellOf(&c.Apps[i], col))
	}

	switch {
	case c.Loading:
		col.Condition = loading()
	case c.Manifests.Reason == state.NotApplied:
		col.Condition.Tone = warning
	case !isStale(c):
		// Its reason does not tell that it has drifted, or is behind.
		if worst := mostPressing(col.cells); worst.tone() < min(col.tone(), paused) {
			col.Condition = worst.Condition
		}
	}
	return col
}

// isStale is true when what is known of a cluster is not of now.
func isStale(c *status.Cluster) bool {
	return c.Loading || c.Manifests.Reason == state.Unreachable || c.Manifests.Reason == state.Unknown || !c.LastSeen.IsZero()
}

func (c *column) tone() tone   { return c.Condition.Tone }
func (c *column) Href() string { return clusterHref(c.Name) }

// texts is what a search finds a cluster by.
func (c *column) texts() []string {
	texts := []string{c.Name}
	for name, value := range c.Labels {
		texts = append(texts, name+"="+value)
	}
	return texts
}

// cell returns an App's cell in this cluster, or nil.
func (c *column) cell(app string) *cell {
	if app == fleet.ManifestsApp {
		return c.cells[0]
	}
	apps := c.cells[1:]
	i, found := slices.BinarySearchFunc(apps, app, func(c *cell, name string) int { return strings.Compare(c.App.Name, name) })
	if !found {
		return nil
	}
	return apps[i]
}
