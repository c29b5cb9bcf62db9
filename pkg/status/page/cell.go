package page

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/status"
)

// cell is one App in one cluster.
type cell struct {
	App       *status.App
	Cluster   *column
	Condition condition
	// Fresh is true if the newest revision brought its content.
	Fresh bool
	// Soaks is true while it is Ready, and later waves wait for it to stay so.
	Soaks bool
}

func loading() condition { return condition{waiting, "Loading"} }

func behindCondition(s state.Status) condition {
	if s.Behind != "" && !s.CutOff {
		return conditionOf(state.Waiting)
	}
	return condition{waiting, "Behind"}
}

func (m *matrix) cellOf(app *status.App, c *column) *cell {
	is := conditionOf(app.Reason)
	switch {
	case c.Loading:
		is = loading()
	case isStale(c.Cluster):
		is = conditionOf(state.Unknown)
	case is.Tone != ready:
	case app.Contested.Count > 0:
		is = condition{warning, "Contested"}
	case app.Drifted.Count > 0:
		is = condition{warning, "Drifted"}
	}
	return &cell{App: app, Cluster: c, Condition: is, Fresh: app.Revision != "" && app.Revision == m.newest, Soaks: is.Tone == ready && app.SoakEnds.After(m.now)}
}

// mostPressing returns the worst of some cells. One of which nothing is known comes last.
func mostPressing(cells []*cell) *cell {
	rank := func(c *cell) tone {
		if c.tone() == unknown {
			return ready + 1
		}
		return c.tone()
	}
	return slices.MinFunc(cells, func(a, b *cell) int { return cmp.Compare(rank(a), rank(b)) })
}

func (c *cell) tone() tone { return c.Condition.Tone }

func (c *cell) isUnderWay() bool { return c.tone() == moving || c.tone() == waiting }

func (c *cell) Href() string {
	return appHref(c.App.Name) + "?" + string(clusterKey) + "=" + url.QueryEscape(c.Cluster.Name)
}

// Commit is where its content was read.
func (c *cell) Commit() string {
	if c.App.Ref != "" {
		return commit("sha1:" + c.App.Ref)
	}
	return commit(c.App.Revision)
}

// Why says in a sentence why it is not simply Ready.
func (c *cell) Why() string {
	app := c.App
	switch {
	case c.Cluster.Loading:
		return "its cluster has not answered yet"
	case isStale(c.Cluster.Cluster) && conditionOf(app.Reason).Tone != unknown && app.Reason != state.Unreachable:
		return "it was " + string(app.Reason) + " when its cluster was last read"
	case isStale(c.Cluster.Cluster):
		return "its cluster cannot be read"
	case app.Reason == state.Ready && c.tone() == waiting:
		return cmp.Or(app.Behind, "its cluster has not read the newest commit")
	case c.Soaks:
		return "it soaks until " + app.SoakEnds.UTC().Format(time.RFC3339)
	case app.Reason == state.Ready:
		return cmp.Or(app.Contested.String(), app.Drifted.String(), app.Behind)
	}
	return cmp.Or(app.Message, app.WaitsFor, app.Behind)
}
