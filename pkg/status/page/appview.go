package page

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/status"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

const (
	placesShown = 10
	// mostRelated is how many dependencies are listed in each direction.
	mostRelated = 20
)

// appView answers where an App runs, and then everything about it in one of those clusters.
type appView struct {
	Name      string
	Condition condition
	Summary   string
	Rollout   rollout
	Filters   filters
	Places    paged[place]

	Chosen              *cell
	Notices             []notice
	DependsOn, NeededBy []related
	Objects             objectList
	Drift               driftList
	History             []release
}

// place is the App in one cluster.
type place struct {
	*cell
	// Choose shows the details of this cluster.
	Choose string
	Chosen bool
}

// related is another App of the chosen cluster.
type related struct {
	ref
	Condition condition
}

type release struct {
	status.Release
	Condition condition
	Digits    string
}

func (v appView) frame() frame { return frame{"app", "App " + v.Name, http.StatusOK} }

func appViewOf(m *matrix, r *row, chosen *cell, objects status.Objects, history []status.Release, q query) appView {
	words, places := q.search(searchKey), q.at("clusters")
	cells := kept(worstFirst(r.cells, (*cell).tone), func(c *cell) bool {
		return q.inWave(c.Cluster.Wave) && (q.get(showKey) != showProblems || c.tone().isProblem()) && words.matches(append(c.Cluster.texts(), c.Commit())...)
	})
	v := appView{
		Name: r.Name, Condition: mostPressing(r.cells).Condition,
		Summary: fmt.Sprintf("Ready in %d of %s", tallyOf(r.cells, (*cell).rolloutTone).Ready(), phrase.Count(len(r.cells), "cluster")),
		Rollout: rolloutOf(m, []*row{r}, places),
		Filters: places.searchBox(searchKey, "Find a cluster, label or commit"),
		Chosen:  chosen, Notices: appNotices(chosen, q.get(clusterKey)),
		Objects: objectListOf(objects, q.at("objects")),
		Drift:   driftListOf(chosen.App, objects, q.at("drift")),
		History: mapped(history, func(r status.Release) release {
			return release{r, conditionOf(r.Outcome), commit(cmp.Or(prefixed(r.Commit), r.Revision))}
		}),
	}
	v.Filters.Choices, v.Filters.Chips = places.choices(showProblems), places.chips(waveKey)
	v.Places = within(pageOf(cells, places, mainPage, placesShown, "Clusters"), func(c *cell) place {
		return place{c, q.with(clusterKey, c.Cluster.Name).with(mainPage, q.get(mainPage)).at("detail").href(), c == chosen}
	})
	v.DependsOn, v.NeededBy = relatedTo(chosen)
	return v
}

// prefixed makes a commit's id, if there is one, look like a revision.
func prefixed(id string) string {
	if id == "" {
		return ""
	}
	return "sha1:" + id
}

func appNotices(c *cell, asked string) (notices []notice) {
	if asked != "" && asked != c.Cluster.Name {
		notices = append(notices, notice{Tone: warning, Title: "This App does not run in " + asked, Message: "Here is " + c.Cluster.Name + " instead."})
	}
	if isStale(c.Cluster.Cluster) {
		return append(notices, staleNotice(c.Cluster))
	}
	if why := c.Why(); why != "" {
		notices = append(notices, notice{Tone: min(c.tone(), waiting), Title: c.Condition.Word, Message: why})
	}
	if waits := cmp.Or(c.App.WaitsFor, c.App.Behind); waits != "" && waits != c.Why() {
		notices = append(notices, notice{Tone: waiting, Title: "What is in Git waits", Message: waits})
	}
	if c.App.LeftGit {
		notices = append(notices, notice{Tone: waiting, Title: "It has left Git", Message: "It is listed until its objects have gone."})
	}
	return append(notices, remarks(c.App.Status)...)
}

// remarks is what a status says beside its reason.
func remarks(s state.Status) []notice {
	all := []notice{{Tone: warning, Title: "Notice", Message: s.Notice}, {Tone: warning, Title: "Warning", Message: s.Warning}}
	for _, of := range []struct {
		title string
		state.Findings
	}{{"Being deleted", s.Deleting}, {"Leaving", s.Leaving}, {"Not watched", s.Unwatched}} {
		if len(of.First) > 0 {
			all = append(all, notice{Tone: waiting, Title: of.title, Message: of.String()})
		}
	}
	return slices.DeleteFunc(all, func(n notice) bool { return n.Message == "" })
}

func relatedTo(c *cell) (dependsOn, neededBy []related) {
	relate := func(other *cell) related { return related{ref{other.App.Name, other.Href()}, other.Condition} }
	for _, name := range c.App.DependsOn {
		if other := c.Cluster.cell(name); other != nil {
			dependsOn = append(dependsOn, relate(other))
		} else {
			dependsOn = append(dependsOn, related{ref{Text: name}, condition{warning, "Absent"}})
		}
	}
	neededBy = mapped(kept(c.Cluster.cells, func(other *cell) bool { return slices.Contains(other.App.DependsOn, c.App.Name) }), relate)
	return abridged(dependsOn, c.Cluster), abridged(neededBy, c.Cluster)
}

func abridged(apps []related, in *column) []related {
	apps = worstFirst(apps, func(r related) tone { return r.Condition.Tone })
	if len(apps) <= mostRelated {
		return apps
	}
	return append(apps[:mostRelated], related{ref: ref{fmt.Sprintf("and %d more", len(apps)-mostRelated), in.Href()}})
}
