package page

// cellFilter is the cells that a search and a wave ask for. Its zero value has them all.
// Each word of a search may be in the App's name or in the cluster's, so "shop eu" is shop in Europe.
type cellFilter struct {
	words search
	// inApp and inCluster hold the words that were found, by name.
	inApp, inCluster map[string]uint
	inOtherWave      map[string]bool
}

func cellFilterOf(m *matrix, q query) cellFilter {
	f := cellFilter{words: q.search(searchKey), inApp: map[string]uint{}, inCluster: map[string]uint{}, inOtherWave: map[string]bool{}}
	for _, r := range m.rows {
		f.inApp[r.Name] = f.words.found(r.Name)
	}
	for _, c := range m.columns {
		f.inCluster[c.Name] = f.words.found(c.texts()...)
		if !q.inWave(c.Wave) {
			f.inOtherWave[c.Name] = true
		}
	}
	return f
}

func (f cellFilter) hasAll() bool { return len(f.words) == 0 && len(f.inOtherWave) == 0 }

func (f cellFilter) has(c *cell) bool {
	return f.hasAll() || !f.inOtherWave[c.Cluster.Name] && f.words.isAll(f.inApp[c.App.Name]|f.inCluster[c.Cluster.Name])
}

// hasLink looks at both ends.
func (f cellFilter) hasLink(l *link) bool {
	found := f.words.found(l.Home, l.Host) | f.inCluster[l.Home] | f.inCluster[l.Host]
	return f.words.isAll(found) && (!f.inOtherWave[l.Home] || !f.inOtherWave[l.Host])
}
