package page

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

const problemsShown = 5

// fleetView answers whether everything is well, and shows a commit on its way.
type fleetView struct {
	// Verdict's word is the heading.
	Verdict          condition
	Source, Revision string
	Loading          bool
	Tiles            []tile
	// Problems has those that the search and the wave ask for, and Narrowed is true if the Verdict counts more.
	Problems paged[problem]
	Narrowed bool
	// Commit and Changed name the commit and the Apps of the Rollout.
	Commit  string
	Changed []ref
	Rollout rollout
	Grid    grid
	// Empty is true when no cluster is known.
	Empty bool
}

// tile is a figure at the top of a view.
type tile struct {
	Title, Word string
	Tally       tally
}

func (v fleetView) frame() frame { return frame{"fleet", v.Verdict.Word, http.StatusOK} }

func fleetViewOf(m *matrix, q query) fleetView {
	problems := problemsOf(m, cellFilter{})
	shown := problems
	if among := cellFilterOf(m, q); !among.hasAll() {
		shown = problemsOf(m, among)
	}
	changed := rollingOut(m)
	v := fleetView{
		Verdict: verdictOf(m, problems), Source: m.Source, Revision: phrase.Revision(m.Revision), Loading: m.Loading, Empty: len(m.columns) == 0,
		Problems: pageOf(shown, q.at("problems"), problemsPage, problemsShown, "Problems"),
		Narrowed: countCases(shown) < countCases(problems),
		Commit:   commit(m.newest),
		Changed:  someOf(mapped(changed, func(r *row) ref { return ref{r.Name, r.Href()} }), 5),
		Rollout:  rolloutOf(m, changed, q.at("apps")),
		Grid:     gridOf(m, q.at("apps")),
	}
	apps := kept(m.rows, func(r *row) bool { return r.Name != fleet.ManifestsApp })
	v.Tiles = kept([]tile{
		{"Clusters", "Ready", tallyOf(m.columns, (*column).tone)},
		{"Apps", "Ready", tallyOf(apps, func(r *row) tone { return r.tone })},
		{"Links", "Ready", tallyOf(m.links, (*link).health)},
	}, func(t tile) bool { return t.Tally.Total() > 0 })
	return v
}

func countCases(problems []problem) (n int) {
	for _, p := range problems {
		n += p.Count
	}
	return n
}

func verdictOf(m *matrix, problems []problem) condition {
	switch {
	case len(problems) == 1:
		return condition{problems[0].Condition.Tone, "1 problem needs attention"}
	case len(problems) > 1:
		return condition{problems[0].Condition.Tone, fmt.Sprintf("%d problems need attention", len(problems))}
	case m.isLoading():
		return condition{moving, "Reading the fleet"}
	case len(m.columns) == 0:
		return condition{waiting, "No clusters yet"}
	case slices.ContainsFunc(m.rows, func(r *row) bool { return r.tone == moving || r.tone == waiting }):
		return condition{moving, "A rollout is under way"}
	}
	return condition{ready, "Everything is well"}
}
