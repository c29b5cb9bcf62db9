package page

import (
	"fmt"
	"net/http"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

const linksShown = 25

// mapView answers who lends to whom.
type mapView struct {
	Verdict condition
	Summary string
	Loading bool
	// Empty is true when the fleet has no link, whatever the filters.
	Empty   bool
	Tiles   []tile
	Filters filters
	Picture picture
	Links   paged[*link]
}

func (mapView) frame() frame { return frame{"map", "Map", http.StatusOK} }

func mapViewOf(m *matrix, q query) mapView {
	health := tallyOf(m.links, (*link).health)
	var pods tally
	for _, l := range m.links {
		// Several links may count one unplaced pod, so those are left out of a sum.
		pods[ready], pods[waiting] = pods[ready]+l.Pods.Running, pods[waiting]+l.Pods.Waiting
	}
	homes, hosts := len(grouped(m.links, homeOf)), len(grouped(m.links, hostOf))
	shown := narrowLinks(m, q)
	v := mapView{
		Verdict: mapVerdict(m), Loading: m.Loading, Empty: len(m.links) == 0,
		Summary: fmt.Sprintf("%s lending to %s", phrase.Count(hosts, "host"), phrase.Count(homes, "home")),
		Tiles:   []tile{{"Links", "Ready", health}, {"Pods sent to hosts", "running", pods}},
		Filters: q.searchBox(searchKey, "Find a home, host or Peering"),
		Picture: pictureOf(shown, q),
		Links:   pageOf(shown, q.at("links"), mainPage, linksShown, "Links"),
	}
	v.Filters.Choices, v.Filters.Chips = q.choices(showProblems, showWaiting, showReady), q.chips(homeKey, hostKey)
	return v
}

func mapVerdict(m *matrix) condition {
	switch problems := kept(m.links, func(l *link) bool { return l.tone().isProblem() }); {
	case len(problems) == 1:
		return condition{problems[0].tone(), "1 link needs attention"}
	case len(problems) > 1:
		return condition{problems[0].tone(), fmt.Sprintf("%d links need attention", len(problems))}
	case m.isLoading():
		return condition{moving, "Reading the fleet"}
	case len(m.links) == 0:
		return condition{waiting, "No links yet"}
	}
	return condition{ready, "Every link is up"}
}

func narrowLinks(m *matrix, q query) []*link {
	words, show, home, host := q.search(searchKey), q.get(showKey), q.get(homeKey), q.get(hostKey)
	return kept(m.links, func(l *link) bool {
		switch {
		case home != "" && l.Home != home, host != "" && l.Host != host:
			return false
		case show == showProblems && !l.tone().isProblem(), show == showWaiting && l.Waiting() == 0, show == showReady && l.tone() != ready:
			return false
		}
		return words.matches(l.Home, l.Host, l.Peering)
	})
}

func homeOf(l *link) string { return l.Home }
func hostOf(l *link) string { return l.Host }
