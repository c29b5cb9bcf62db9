package page

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

const (
	appsShown         = 25
	clusterLinksShown = 10
	heldShown         = 25
)

// clusterView answers what one cluster runs, borrows and lends, who serves it, and what it keeps from pruning.
type clusterView struct {
	*column
	Summary string
	// Stale is true when nothing here is of now.
	Stale      bool
	Notices    []notice
	LabelLinks []ref
	Filters    filters
	AppRows    paged[*cell]
	Links      paged[*link]
	Held       paged[heldRow]
}

func (v clusterView) frame() frame { return frame{"cluster", "Cluster " + v.Name, http.StatusOK} }

func clusterViewOf(m *matrix, c *column, q query) clusterView {
	words, apps := q.search(searchKey), q.at("apps")
	cells := kept(worstFirst(c.cells, (*cell).tone), func(of *cell) bool {
		return (q.get(showKey) != showProblems || of.tone().isProblem()) && words.matches(of.App.Name, of.App.Namespace, of.Commit())
	})
	links := kept(m.links, func(l *link) bool { return l.Home == c.Name || l.Host == c.Name })
	var held []heldRow
	for _, of := range c.cells {
		held = append(held, heldRows(ref{of.App.Name, of.Href()}, of.App.Held)...)
	}
	v := clusterView{
		column: c, Summary: clusterSummary(c, links), Stale: isStale(c.Cluster), Notices: clusterNotices(c),
		Filters: apps.searchBox(searchKey, "Find an App"),
		AppRows: pageOf(cells, apps, mainPage, appsShown, "Apps"),
		Links:   pageOf(links, q.at("links"), linksPage, clusterLinksShown, "Links"),
		Held:    pageOf(held, q.at("held"), heldPage, heldShown, "Objects"),
	}
	v.Filters.Choices = apps.choices(showProblems)
	for _, name := range slices.Sorted(maps.Keys(c.Labels)) {
		label := name + "=" + c.Labels[name]
		v.LabelLinks = append(v.LabelLinks, ref{label, query{path: "/"}.with(searchKey, label).at("apps").href()})
	}
	return v
}

func clusterSummary(c *column, links []*link) string {
	summary := phrase.Count(len(c.Apps), "App")
	hosts := len(kept(links, func(l *link) bool { return l.Home == c.Name }))
	if hosts > 0 {
		summary += " · borrows from " + phrase.Count(hosts, "host")
	}
	if homes := len(links) - hosts; homes > 0 {
		summary += " · lends to " + phrase.Count(homes, "home")
	}
	return summary
}

func clusterNotices(c *column) (notices []notice) {
	switch f, found := clusterFinding(c); {
	case isStale(c.Cluster):
		return []notice{staleNotice(c)}
	case found && f.advice != "":
		notices = append(notices, notice{Tone: f.Tone, Title: f.Word, Message: f.message + "\n" + f.advice})
	case found:
		notices = append(notices, notice{Tone: f.Tone, Title: f.Word, Message: f.message})
	}
	if c.Missing != "" {
		notices = append(notices, notice{Tone: warning, Title: "Not all of it can be read", Message: c.Missing})
	}
	return append(notices, remarks(c.Manifests)...)
}

func staleNotice(c *column) notice {
	n := notice{Tone: c.tone(), Title: "Nothing is known of " + c.Name, Message: c.Manifests.Message}
	if c.Manifests.Reason == state.Unreachable {
		n.Title = c.Name + " is unreachable, and has not been read since this page's server started"
	}
	switch {
	case c.Loading:
		n.Title, n.Message = "Waiting for "+c.Name+" to answer", ""
	case !c.LastSeen.IsZero():
		n.Title, n.Age = fmt.Sprintf("%s is unreachable. What is shown was last seen", c.Name), c.LastSeen
	}
	return n
}
