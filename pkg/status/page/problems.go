package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

const (
	// mostApart is how many Apps may fail alike in the same clusters before the clusters are the likelier cause.
	mostApart = 3
	// mostCases is how many of a folded problem's cases are spelled out.
	mostCases = 10
)

// problem is something that needs attention, in one place or alike in many.
type problem struct {
	Condition condition
	// Key stays the same while the problem does.
	Key             string
	Title           []ref
	Message, Advice string
	// Since is when the first case began, or when a lost cluster was LastSeen.
	Since    time.Time
	LastSeen bool
	// Cases is empty if there is only one. Otherwise it has the first of Count, and All leads to the rest.
	Cases []problemCase
	Count int
	All   string
}

type problemCase struct {
	Where   ref
	Message string
}

// problemsOf lists what is wrong among some cells, the worst first. Among equals, a likely cause comes before its effects.
// A problem with the source concerns them all.
func problemsOf(m *matrix, among cellFilter) []problem {
	all := slices.Concat(sourceProblems(m), clusterProblems(m, among), appProblems(m, among), linkProblems(m, among))
	return worstFirst(all, func(p problem) tone { return p.Condition.Tone })
}

func sourceProblems(m *matrix) []problem {
	if m.Problem == "" {
		return nil
	}
	p := problem{Condition: condition{failed, "Source"}, Key: "source", Title: []ref{{Text: "The newest revision cannot be used"}}, Message: m.Problem}
	for _, mistake := range m.Mistakes[:min(len(m.Mistakes), mostCases)] {
		if !strings.Contains(m.Problem, mistake) {
			p.Message += "\n" + mistake
		}
	}
	return []problem{p}
}

// finding is one case of a problem with a cluster or a link.
type finding struct {
	condition
	where           ref
	message, advice string
	since           time.Time
	lastSeen        bool
}

// foldFindings makes one problem of the findings that have the same word.
func foldFindings(findings []finding, noun, all string) []problem {
	return mapped(grouped(findings, func(f finding) condition { return f.condition }), func(alike []finding) problem {
		f := alike[0]
		p := problem{Condition: f.condition, Key: noun + " " + f.Word, Message: f.message, Advice: f.advice, Since: f.since, LastSeen: f.lastSeen, Count: len(alike), All: all}
		p.Title = []ref{{Text: capitalized(noun) + " "}, f.where}
		if len(alike) > 1 {
			p.Title = append([]ref{{Text: phrase.Count(len(alike), noun) + ": "}}, someOf(mapped(alike, func(f finding) ref { return f.where }), 4)...)
			p.Cases = mapped(alike[:min(len(alike), mostCases)], func(f finding) problemCase { return problemCase{f.where, f.message} })
		}
		if slices.ContainsFunc(alike, func(other finding) bool { return other.message != f.message }) {
			p.Message = f.where.Text + ": " + f.message
		}
		return p
	})
}

func clusterProblems(m *matrix, among cellFilter) []problem {
	var findings []finding
	for _, c := range m.columns {
		if f, found := clusterFinding(c); found && slices.ContainsFunc(c.cells, among.has) {
			findings = append(findings, f)
		}
	}
	return foldFindings(findings, "cluster", "/?show=problems#apps")
}

// clusterFinding is what is wrong with a cluster itself, and not with one of its Apps.
func clusterFinding(c *column) (finding, bool) {
	own := c.Manifests
	f := finding{condition: conditionOf(own.Reason), where: ref{c.Name, c.Href()}, message: own.Message, since: own.Since}
	switch {
	case c.Loading:
		return finding{}, false
	case !c.LastSeen.IsZero():
		f.since, f.lastSeen = c.LastSeen, true
	case isStale(c.Cluster), own.Reason == state.Refused, own.Reason == state.Damaged:
	case own.Reason == state.NotApplied:
		f.Tone, f.advice = warning, "Run “exclave apply” once, or “exclave install” to keep it in step with Git."
	case own.CutOff:
		f.condition, f.message, f.since = condition{warning, "CutOff"}, cmp.Or(own.Behind, "its reconciler cannot reach Git"), time.Time{}
	case c.Holder == "" && c.Via == "" && own.Reason != state.Suspended && (c.behind || slices.ContainsFunc(c.cells, (*cell).isUnderWay)):
		f.condition, f.message, f.since = condition{warning, "Unattended"}, "it has work to do, and no reconciler holds its Lease", time.Time{}
		f.advice = "Run “exclave apply”, or start a reconciler."
	default:
		return finding{}, false
	}
	return f, true
}

func appProblems(m *matrix, among cellFilter) (problems []problem) {
	// Each of these is one App, in the clusters where it has one condition.
	var alike [][]*cell
	for _, r := range m.rows {
		alike = append(alike, grouped(kept(kept(r.cells, isAppsOwnProblem), among.has), func(c *cell) condition { return c.Condition })...)
	}
	sameClusters := func(cells []*cell) string {
		return cells[0].Condition.Word + " " + strings.Join(mapped(cells, func(c *cell) string { return c.Cluster.Name }), " ")
	}
	for _, apps := range grouped(alike, sameClusters) {
		if len(apps) > mostApart {
			problems = append(problems, appProblem(apps))
			continue
		}
		for i := range apps {
			problems = append(problems, appProblem(apps[i:i+1]))
		}
	}
	return problems
}

// isAppsOwnProblem leaves out what a cluster's own problem explains.
func isAppsOwnProblem(c *cell) bool {
	reason := c.App.Reason
	isClusters := reason == c.Cluster.Manifests.Reason && (reason == state.Refused || reason == state.Damaged)
	return c.tone().isProblem() && !isStale(c.Cluster.Cluster) && !isClusters
}

// appProblem is of some Apps that have one condition, each in the same clusters.
func appProblem(apps [][]*cell) problem {
	cells := apps[0]
	c := cells[0]
	p := problem{
		Condition: c.Condition, Key: "app " + c.App.Name + " " + c.Condition.Word, Message: c.Why(),
		Count: len(apps) * len(cells), All: appHref(c.App.Name) + "?show=problems",
	}
	if c.tone() == failed {
		p.Since = c.App.Since
	}
	switch {
	case len(apps) > 1:
		p.Title = append([]ref{{Text: phrase.Count(len(apps), "App") + ": "}}, someOf(mapped(apps, func(of []*cell) ref { return ref{of[0].App.Name, of[0].Href()} }), 3)...)
		p.Title, p.Message, p.All = append(p.Title, ref{Text: ","}), c.App.Name+": "+p.Message, "/?show=problems#apps"
	case c.App.Name == fleet.ManifestsApp:
		p.Title = []ref{{Text: "The "}, {c.App.Name, c.Href()}}
	default:
		p.Title = []ref{{Text: "App "}, {c.App.Name, c.Href()}}
	}
	p.Title = append(append(p.Title, ref{Text: " in "}), someOf(mapped(cells, func(c *cell) ref { return ref{c.Cluster.Name, c.Href()} }), 4)...)
	for i := 0; p.Count > 1 && i < min(p.Count, mostCases); i++ {
		c := apps[i%len(apps)][i/len(apps)]
		p.Cases = append(p.Cases, problemCase{ref{c.App.Name + " in " + c.Cluster.Name, c.Href()}, c.Why()})
	}
	return p
}

func linkProblems(m *matrix, among cellFilter) []problem {
	var findings []finding
	for _, l := range kept(m.links, among.hasLink) {
		where := ref{l.Name(), l.Href()}
		// A link whose home is lost is that cluster's problem.
		if l.health().isProblem() && (l.health() != unknown || !l.homeIsStale) {
			findings = append(findings, finding{condition: l.Condition, where: where, message: l.Why(), since: l.Since})
		}
		if pod := l.stuck; pod != nil {
			message := fmt.Sprintf("pod %s/%s waits: %s", pod.Namespace, pod.Name, pod.Message)
			findings = append(findings, finding{condition: condition{warning, "PodsWait"}, where: where, message: message, advice: pod.Advice, since: pod.Since})
		}
		for _, e := range l.Expiries {
			if e.Condition.Tone == failed || e.Condition.Tone == warning {
				findings = append(findings, finding{condition: e.Condition, where: where, message: "its " + e.What + " runs out at " + e.At.UTC().Format(time.RFC3339)})
				break
			}
		}
	}
	return foldFindings(findings, "link", "/map#links")
}
