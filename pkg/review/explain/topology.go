package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// A picture with more than this is drawn again with less detail.
const (
	mostSingleClusters = 8
	mostBoxes          = 16
	mostArrows         = 24
)

// topology is the part of a fleet that is to be drawn.
type topology struct {
	fleet    *fleet.Fleet
	clusters []*fleet.Cluster
	links    []fleet.Link
	in, out  map[string][]fleet.Link
}

// Topology shows the chosen clusters, their links, and the clusters at the other ends.
func Topology(f *fleet.Fleet, chosen func(*fleet.Cluster) bool) *Picture {
	t := topology{fleet: f, in: map[string][]fleet.Link{}, out: map[string][]fleet.Link{}}
	for _, link := range f.Links {
		if chosen(f.Cluster(link.Home)) || chosen(f.Cluster(link.Host)) {
			t.links = append(t.links, link)
			t.out[link.Home], t.in[link.Host] = append(t.out[link.Home], link), append(t.in[link.Host], link)
		}
	}
	for i := range f.Clusters {
		if c := &f.Clusters[i]; chosen(c) || t.in[c.Name] != nil || t.out[c.Name] != nil {
			t.clusters = append(t.clusters, c)
		}
	}
	likenesses := []func(*fleet.Cluster) string{t.samePeerings, t.sameHomes, t.sameTerms, t.sameRole}
	if len(t.clusters) <= mostSingleClusters {
		return t.draw(func(c *fleet.Cluster) string { return c.Name })
	}
	var p *Picture
	for _, likeness := range likenesses {
		if p = t.draw(likeness); len(p.boxes) <= mostBoxes && len(p.arrows) <= mostArrows {
			break
		}
	}
	return p
}

// Each likeness gives the same text for clusters that may share a box, and is looser than the last.

func (t topology) samePeerings(c *fleet.Cluster) string {
	return t.sameHomes(c) + fmt.Sprint(distinct(t.in[c.Name], func(l fleet.Link) string { return fmt.Sprint(l.Peering, l.Policies) }))
}

func (t topology) sameHomes(c *fleet.Cluster) string {
	if t.out[c.Name] != nil {
		return c.Name
	}
	return t.sameTerms(c) + fmt.Sprint(distinct(t.in[c.Name], func(l fleet.Link) string { return l.Home }))
}

func (t topology) sameTerms(c *fleet.Cluster) string {
	terms := distinct(t.in[c.Name], func(l fleet.Link) string { return fmt.Sprint(t.terms(l), l.Policies != nil) })
	return fmt.Sprint(t.sameRole(c), traits(c), terms)
}

func (t topology) sameRole(c *fleet.Cluster) string {
	return fmt.Sprint(t.in[c.Name] != nil, t.out[c.Name] != nil, c.State)
}

func (t topology) draw(likeness func(*fleet.Cluster) string) *Picture {
	p := &Picture{title: "Fleet " + t.fleet.Name, summary: phrase.Count(len(t.clusters), "cluster") + ", " + phrase.Count(len(t.links), "link")}
	boxOf := map[string]int{}
	for i, group := range groups(t.clusters, likeness) {
		p.boxes = append(p.boxes, boxFor(group))
		for _, c := range group {
			boxOf[c.Name] = i
		}
	}
	for _, links := range groups(t.links, func(l fleet.Link) [2]int { return [2]int{boxOf[l.Home], boxOf[l.Host]} }) {
		p.arrows = append(p.arrows, t.arrowFor(boxOf[links[0].Home], boxOf[links[0].Host], links))
	}
	slices.SortFunc(p.arrows, func(a, b arrow) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	return p
}

func (t topology) arrowFor(from, to int, links []fleet.Link) arrow {
	a := arrow{from: from, to: to}
	peerings := distinct(links, func(l fleet.Link) string { return l.Peering })
	heading := "Peering " + peerings[0]
	if len(peerings) > 1 {
		heading = "Peerings " + some(peerings)
	}
	if terms := distinct(links, t.terms); len(terms) == 1 {
		a.lines = []string{heading + ": " + terms[0]}
	} else {
		a.lines = []string{heading + ", on different terms"}
	}
	policies, namespaces := map[string]bool{}, map[string]bool{}
	for _, link := range links {
		for _, name := range link.Policies {
			policies[name] = true
		}
	}
	for name := range policies {
		for _, namespace := range t.fleet.Policy(name).Namespaces {
			namespaces[namespace] = true
		}
	}
	switch same := len(distinct(links, func(l fleet.Link) string { return strings.Join(l.Policies, " ") })) == 1; {
	case len(namespaces) == 0:
		a.lines, a.dashed = append(a.lines, "no namespace may cross"), true
	case same:
		a.lines = append(a.lines, "namespaces: "+some(slices.Sorted(maps.Keys(namespaces))))
	default:
		a.lines = append(a.lines, "namespaces, which differ by link: "+some(slices.Sorted(maps.Keys(namespaces))))
	}
	return a
}

func (t topology) terms(link fleet.Link) string {
	p := t.fleet.Peering(link.Peering)
	agent := map[fleet.RunIn]string{
		fleet.RunInHome: "agent at home", fleet.RunInHost: "agent in the host", fleet.RunInCluster: "agent in " + link.AgentCluster, fleet.RunInExternal: "external agent",
	}
	terms := []string{string(p.Nodes.Mode), string(p.Network), agent[p.Agent.RunIn]}
	if p.Nodes.Elastic != nil || slices.ContainsFunc(p.Nodes.Pools, func(pool fleet.Pool) bool { return pool.Elastic != nil }) {
		terms = append(terms, "elastic")
	}
	if p.Scheduling == fleet.SchedulingHost {
		terms = append(terms, "the host schedules")
	}
	return strings.Join(terms, ", ")
}
