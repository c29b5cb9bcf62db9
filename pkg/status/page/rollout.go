package page

import (
	"slices"
	"strconv"
)

// mostWaves is how many waves of a rollout are drawn.
const mostWaves = 6

// rollout is how far some Apps have come through the waves.
type rollout struct {
	Waves []wave
	// Before and After count the waves that are not drawn.
	Before, After int
}

// wave is one step of a rollout. It counts each cluster once, by its worst App.
type wave struct {
	Number    int
	Href      string
	Condition condition
	Clusters  tally
}

// rollingOut returns the Apps that the newest commit changed, and those that still move from an earlier one.
// What merely waits is shown only if nothing else is, so that an App that has been stuck for days hides no commit's progress.
func rollingOut(m *matrix) []*row {
	changed := kept(m.rows, func(r *row) bool { return r.Changed })
	active := kept(changed, func(r *row) bool {
		return slices.ContainsFunc(r.cells, func(c *cell) bool { return c.Fresh || r.tone != failed && (c.tone() == moving || c.Soaks) })
	})
	if len(active) > 0 {
		return active
	}
	return changed
}

func rolloutOf(m *matrix, rows []*row, q query) rollout {
	worst, soaks := map[*column]tone{}, map[int]bool{}
	for _, r := range rows {
		for _, c := range r.cells {
			soaks[c.Cluster.Wave] = soaks[c.Cluster.Wave] || c.Soaks
			if known, has := worst[c.Cluster]; !has || c.rolloutTone() < known {
				worst[c.Cluster] = c.rolloutTone()
			}
		}
	}
	involved := kept(m.columns, func(c *column) bool { _, has := worst[c]; return has })
	waves := mapped(grouped(involved, func(c *column) int { return c.Wave }), func(columns []*column) wave {
		number, clusters := columns[0].Wave, tallyOf(columns, func(c *column) tone { return worst[c] })
		w := wave{number, q.with(waveKey, strconv.Itoa(number)).href(), waveCondition(clusters), clusters}
		if w.Condition.Tone == ready && soaks[number] && number != involved[len(involved)-1].Wave {
			w.Condition = condition{moving, "Soaking"}
		}
		return w
	})
	// Keep in view the wave that the rollout has reached, and the one before it.
	reached := slices.IndexFunc(waves, func(w wave) bool { return w.Condition.Tone != ready })
	from := max(0, min(reached-1, len(waves)-mostWaves))
	to := min(from+mostWaves, len(waves))
	return rollout{waves[from:to], from, len(waves) - to}
}

// rolloutTone counts drift as Ready, since the content has arrived.
func (c *cell) rolloutTone() tone {
	if c.tone() == warning {
		return ready
	}
	return c.tone()
}

func waveCondition(clusters tally) condition {
	switch {
	case clusters[failed] > 0:
		return condition{failed, "Failed"}
	case clusters[moving] > 0, clusters[waiting] > 0 && clusters[ready] > 0:
		return condition{moving, "Rolling out"}
	case clusters[waiting] > 0:
		return condition{waiting, "Waiting"}
	case clusters[unknown] > 0:
		return condition{unknown, "Unknown"}
	case clusters[ready] == 0:
		return condition{paused, "Suspended"}
	}
	return condition{ready, "Done"}
}
