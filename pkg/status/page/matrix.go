package page

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/status"
)

// matrix is a snapshot as Apps by clusters, with how each stands. Views share it, and do not change it.
type matrix struct {
	*status.Fleet
	// now is when it was made.
	now time.Time
	// newest is the revision that is rolling out, or was last.
	newest string
	// columns is sorted by wave and name, rows by name, and links with the worst first.
	columns []*column
	rows    []*row
	links   []*link
}

// matrixCache makes one matrix of each snapshot, however many tabs ask. Since some states come with time, it keeps one only briefly.
type matrixCache struct {
	mu   sync.Mutex
	last *matrix
}

func (c *matrixCache) current(model status.Model) *matrix {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f, _ := model.Snapshot(); c.last == nil || c.last.Fleet != f || time.Since(c.last.now) > time.Second {
		c.last = matrixOf(f, time.Now(), func(cluster string) []status.Release { return model.History(cluster, fleet.ManifestsApp) })
	}
	return c.last
}

func matrixOf(f *status.Fleet, now time.Time, manifestsHistory func(cluster string) []status.Release) *matrix {
	m := &matrix{Fleet: f, now: now, newest: newestRevision(f)}
	for i := range f.Clusters {
		m.columns = append(m.columns, m.columnOf(&f.Clusters[i], manifestsHistory(f.Clusters[i].Name)))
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
		m.links = append(m.links, linkOf(f, &f.Links[i], now))
	}
	m.links = worstFirst(m.links, (*link).tone)
	return m
}

// newestRevision is the source's. A folder's digest says nothing of the commits that clusters follow, so then the first wave tells.
func newestRevision(f *status.Fleet) string {
	isCommit := func(revision string) bool { return strings.Contains(revision, "sha1:") }
	following := kept(f.Clusters, func(c status.Cluster) bool { return isCommit(c.Judged) && !isStale(&c) })
	if isCommit(f.ValidRevision) || len(following) == 0 {
		return f.ValidRevision
	}
	return slices.MinFunc(following, func(a, b status.Cluster) int { return cmp.Compare(a.Wave, b.Wave) }).Judged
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
