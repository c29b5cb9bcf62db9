package page

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/status"
)

// matrix is a snapshot as Apps by clusters, with how each stands. Views share it, and do not change it.
type matrix struct {
	*status.Fleet
	// columns is sorted by wave and name, rows by name, and links with the worst first.
	columns []*column
	rows    []*row
	links   []*link
}

// column is one cluster.
type column struct {
	*status.Cluster
	Condition condition
	// behind is true while it has not compared itself with the source's revision.
	behind bool
	// cells starts with the manifests, and is then sorted by name.
	cells []*cell
}

// row is one App. The clusters' own manifests count as one.
type row struct {
	Name string
	// cells is in the order of the columns, and leaves out the clusters that do not have the App.
	cells []*cell
	// changed is true if the source's revision brought new content, or some is on its way.
	changed bool
	// tone is the worst in the clusters that can be read, or else unknown.
	tone tone
}

// cell is one App in one cluster.
type cell struct {
	App       *status.App
	Cluster   *column
	Condition condition
	// Fresh is true if the source's revision brought its content.
	Fresh bool
}

// matrixCache makes one matrix of each snapshot, however many tabs ask.
type matrixCache struct {
	mu   sync.Mutex
	last *matrix
}

func (c *matrixCache) current(model status.Model) *matrix {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f, _ := model.Snapshot(); c.last == nil || c.last.Fleet != f {
		c.last = matrixOf(f, func(cluster string) []status.Release { return model.History(cluster, fleet.ManifestsApp) })
	}
	return c.last
}

func matrixOf(f *status.Fleet, manifestsHistory func(cluster string) []status.Release) *matrix {
	m := &matrix{Fleet: f}
	for i := range f.Clusters {
		m.columns = append(m.columns, columnOf(f, &f.Clusters[i], manifestsHistory(f.Clusters[i].Name)))
	}
	slices.SortStableFunc(m.columns, func(a, b *column) int { return cmp.Compare(a.Wave, b.Wave) })

	byName := map[string]*row{}
	for _, column := range m.columns {
		for _, c := range column.cells {
			r := byName[c.App.Name]
			if r == nil {
				r = &row{Name: c.App.Name}
				byName[r.Name], m.rows = r, append(m.rows, r)
			}
			r.cells = append(r.cells, c)
		}
	}
	slices.SortFunc(m.rows, func(a, b *row) int { return strings.Compare(a.Name, b.Name) })
	for _, r := range m.rows {
		r.judge()
	}
	for i := range f.Links {
		m.links = append(m.links, linkOf(f, &f.Links[i]))
	}
	m.links = worstFirst(m.links, (*link).tone)
	return m
}

func columnOf(f *status.Fleet, c *status.Cluster, manifestsHistory []status.Release) *column {
	col := &column{Cluster: c, Condition: conditionOf(c.Reason), behind: isBehind(f, cmp.Or(c.Judged, c.Revision))}
	manifests := &status.App{Name: fleet.ManifestsApp, Revision: c.Revision, Status: c.Manifests}
	if len(manifestsHistory) > 0 {
		manifests.Revision = manifestsHistory[0].Revision
	}
	own := col.cellOf(manifests, f)
	own.Fresh = own.Fresh && len(manifestsHistory) > 0
	if own.Condition.Tone == ready && isBehind(f, c.Revision) {
		own.Condition = behindCondition(c.Manifests)
	}
	col.cells = append(make([]*cell, 0, len(c.Apps)+1), own)
	for i := range c.Apps {
		col.cells = append(col.cells, col.cellOf(&c.Apps[i], f))
	}

	switch {
	case c.Loading:
		col.Condition = loading()
	case c.Manifests.Reason == state.NotApplied:
		col.Condition.Tone = warning
	case c.Reason == state.Ready:
		// It may still have drifted, or be behind.
		if worst := mostPressing(col.cells); worst.tone() < paused {
			col.Condition = worst.Condition
		}
	}
	return col
}

func loading() condition { return condition{waiting, "Loading"} }

func behindCondition(s state.Status) condition {
	if s.Behind != "" && !s.CutOff {
		return conditionOf(state.Waiting)
	}
	return condition{waiting, "Behind"}
}

// isBehind is false where it cannot tell: a folder's digest says nothing of a commit.
func isBehind(f *status.Fleet, revision string) bool {
	alike := strings.Contains(revision, "sha1:") == strings.Contains(f.Revision, "sha1:")
	return f.Problem == "" && revision != "" && f.Revision != "" && alike && revision != f.Revision
}

// isStale is true when what is known of a cluster is not of now.
func isStale(c *status.Cluster) bool {
	return c.Loading || c.Manifests.Reason == state.Unreachable || c.Manifests.Reason == state.Unknown || !c.LastSeen.IsZero()
}

func (c *column) cellOf(app *status.App, f *status.Fleet) *cell {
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
	return &cell{App: app, Cluster: c, Condition: is, Fresh: app.Revision != "" && app.Revision == f.Revision}
}

// judge sums up an App. A cluster that has yet to read a commit cannot know that it changes the App, but the others tell.
func (r *row) judge() {
	r.changed = slices.ContainsFunc(r.cells, func(c *cell) bool {
		return !isStale(c.Cluster.Cluster) && (c.Fresh || c.isUnderWay() || c.App.Reason == state.RolledBack)
	})
	var read tally
	for _, c := range r.cells {
		if r.changed && c.Cluster.behind && c.Condition.Tone == ready {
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
	case app.Reason == state.Ready:
		return cmp.Or(app.Contested.String(), app.Drifted.String(), app.Behind)
	}
	return cmp.Or(app.Message, app.WaitsFor, app.Behind)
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

func (m *matrix) row(name string) *row {
	return first(m.rows, func(r *row) bool { return r.Name == name })
}

func (m *matrix) column(name string) *column {
	return first(m.columns, func(c *column) bool { return c.Name == name })
}

func (m *matrix) link(home, host string) *link {
	return first(m.links, func(l *link) bool { return l.Home == home && l.Host == host })
}

func (m *matrix) isLoading() bool {
	return m.Loading || slices.ContainsFunc(m.columns, func(c *column) bool { return c.Loading })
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
