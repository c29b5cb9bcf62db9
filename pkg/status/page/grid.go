package page

import (
	"slices"
	"strconv"
)

// layout is how a grid's columns are drawn. It is a class in the stylesheet.
type layout string

const (
	// roomy has words in each cell, dense has icons, and folded has one column for each wave.
	roomy  layout = "roomy"
	dense  layout = "dense"
	folded layout = "folded"

	mostRoomyColumns  = 7
	mostDenseColumns  = 32
	mostFoldedColumns = 6
	gridRows          = 25
	rosterSize        = 48
)

// grid is one page of Apps by clusters.
type grid struct {
	Layout  layout
	Filters filters
	Waves   paged[gridWave]
	// Columns is empty when the layout is folded, and Roster is empty unless it is.
	Columns paged[gridColumn]
	Roster  paged[*column]
	Rows    paged[gridRow]
}

type gridWave struct {
	Number, Clusters int
	Href             string
}

type gridColumn struct {
	*column
	// First is true of the first of a wave.
	First bool
}

// gridRow has a Cell for each of the Columns, or else a Sum for each of the Waves.
type gridRow struct {
	*row
	Cells []gridCell
	Sums  []gridSum
}

type gridCell struct {
	// Cell is nil where the App does not run.
	Cell  *cell
	First bool
}

type gridSum struct {
	Href     string
	Clusters tally
}

func gridOf(m *matrix, q query) grid {
	rows, columns := narrow(m, q)
	g := grid{Layout: layoutFor(len(columns), q), Filters: q.searchBox(searchKey, "Find an App, cluster or label")}
	g.Filters.Choices, g.Filters.Chips = q.choices(showProblems, showRollout), q.chips(waveKey)
	byWave := func(c *column) int { return c.Wave }
	waveOf := func(of []*column) gridWave {
		return gridWave{of[0].Wave, len(of), q.with(waveKey, strconv.Itoa(of[0].Wave)).href()}
	}
	shownRows := pageOf(rows, q, mainPage, gridRows, "Apps")

	if g.Layout == folded {
		waves := pageOf(grouped(columns, byWave), q, columnsPage, mostFoldedColumns, "Waves")
		g.Waves = within(waves, waveOf)
		g.Roster = pageOf(worstFirst(columns, (*column).tone), q.at("clusters"), clustersPage, rosterSize, "Clusters")
		g.Rows = within(shownRows, func(r *row) gridRow { return gridRow{row: r, Sums: sumsOf(r, waves.Items)} })
		return g
	}
	if len(columns) > mostDenseColumns {
		columns = worstFirst(columns, (*column).tone)
	}
	shown := pageOf(columns, q, columnsPage, mostDenseColumns, "Clusters")
	waves := grouped(shown.Items, byWave)
	g.Waves.Items = mapped(waves, waveOf)
	g.Columns = within(shown, func(c *column) gridColumn {
		return gridColumn{c, slices.ContainsFunc(waves, func(wave []*column) bool { return wave[0] == c })}
	})
	g.Rows = within(shownRows, func(r *row) gridRow {
		return gridRow{row: r, Cells: mapped(g.Columns.Items, func(c gridColumn) gridCell { return gridCell{c.cell(r.Name), c.First} })}
	})
	return g
}

func layoutFor(columns int, q query) layout {
	_, oneWave := q.number(waveKey)
	switch {
	case columns <= mostRoomyColumns:
		return roomy
	case columns <= mostDenseColumns, oneWave:
		return dense
	}
	return folded
}

// narrow returns the rows and columns that have a cell that the query asks for.
func narrow(m *matrix, q query) (rows []*row, columns []*column) {
	among, show, wanted := cellFilterOf(m, q), q.get(showKey), map[*column]bool{}
	rank := map[*row]tone{}
	for _, r := range m.rows {
		var matches tally
		for _, c := range r.cells {
			if among.has(c) && (show != showProblems || c.tone().isProblem()) && (show != showRollout || r.Changed) {
				wanted[c.Cluster] = true
				matches[c.tone()]++
			}
		}
		if matches.Total() > 0 {
			rows, rank[r] = append(rows, r), rankOf(r, matches)
		}
	}
	return worstFirst(rows, func(r *row) tone { return rank[r] }), kept(m.columns, func(c *column) bool { return wanted[c] })
}

// rankOf puts first the problems among the cells in view, and then what is rolling out. A lost cluster moves no row.
func rankOf(r *row, inView tally) tone {
	inView[unknown] = 0
	switch worst := inView.worst(); {
	case worst.isProblem():
		return worst
	case worst == moving, worst == waiting:
		return moving
	case r.Changed:
		return waiting
	}
	return ready
}

func sumsOf(r *row, waves [][]*column) []gridSum {
	return mapped(waves, func(columns []*column) gridSum {
		sum := gridSum{Href: query{path: r.Href()}.with(waveKey, strconv.Itoa(columns[0].Wave)).href()}
		for _, column := range columns {
			if c := column.cell(r.Name); c != nil {
				sum.Clusters[c.tone()]++
			}
		}
		return sum
	})
}
