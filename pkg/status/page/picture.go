package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

const (
	// mostUnfolded is how many clusters of a side get a box each. More are folded
	// into mostNodes boxes, which is more than there are tones.
	mostUnfolded = 14
	mostNodes    = 10
	// mostSingledOut is how many of a group that is unwell get a box of their own.
	mostSingledOut = 3
)

// picture is the links as lines between two columns of boxes. Where the clusters are too many,
// those that are alike share a box, and their links share a line.
type picture struct {
	Homes, Hosts []*node
	Edges        []edge
}

// node is a box: one cluster, or several.
type node struct {
	names []string
	links []*link
	// y is the height of its middle, as a percentage.
	y float64

	Tone              tone
	Title, Note, Href string
	// Members names the first and the last of a group.
	Members string
	Gauge   *gauge
}

func (n *node) IsGroup() bool { return len(n.names) > 1 }

// side is the homes or the hosts.
type side struct {
	key          key
	name, across func(*link) string
}

func pictureOf(links []*link, q query) picture {
	homes, hosts := side{homeKey, homeOf, hostOf}, side{hostKey, hostOf, homeOf}
	p := picture{Homes: homes.nodes(links), Hosts: hosts.nodes(links)}
	from, to := byCluster(p.Homes), byCluster(p.Hosts)
	spread(p.Homes)
	// Each host goes beside its homes, so that few lines cross.
	slices.SortStableFunc(p.Hosts, func(a, b *node) int { return cmp.Compare(a.meanHeight(from), b.meanHeight(from)) })
	spread(p.Hosts)
	for _, n := range p.Homes {
		homes.describe(n, q)
	}
	for _, n := range p.Hosts {
		hosts.describe(n, q)
	}

	bundles := grouped(links, func(l *link) [2]*node { return [2]*node{from[l.Home], to[l.Host]} })
	// The worst are drawn last, over the others.
	slices.Reverse(bundles)
	lines := mapped(bundles, func(bundle []*link) line { return line{from[bundle[0].Home], to[bundle[0].Host], bundle} })
	p.Edges = edgesOf(lines, max(len(p.Homes), len(p.Hosts)), q)
	return p
}

// nodes returns the boxes for a side of some links, which have the worst first.
func (s side) nodes(links []*link) []*node {
	clusters := mapped(grouped(links, s.name), func(own []*link) *node {
		return &node{names: []string{s.name(own[0])}, links: own}
	})
	if len(clusters) <= mostUnfolded {
		return clusters
	}
	worst := func(n *node) tone { return n.links[0].tone() }
	groups := grouped(clusters, func(n *node) string {
		return worst(n).String() + " " + strings.Join(slices.Sorted(slices.Values(mapped(n.links, s.across))), " ")
	})
	if len(groups) > mostNodes {
		groups = grouped(clusters, worst)
	}
	// What room is left goes to the worst first.
	room := mostNodes - len(groups)
	var nodes []*node
	for _, group := range groups {
		var apart int
		switch {
		case len(group)-1 <= room:
			apart = len(group) - 1
		case worst(group[0]).isProblem():
			apart = min(room, mostSingledOut)
		}
		room -= apart
		nodes = append(append(nodes, group[:apart]...), merged(group[apart:]))
	}
	return nodes
}

func merged(nodes []*node) *node {
	all := &node{}
	for _, n := range nodes {
		all.names, all.links = append(all.names, n.names...), append(all.links, n.links...)
	}
	return all
}

func byCluster(nodes []*node) map[string]*node {
	index := map[string]*node{}
	for _, n := range nodes {
		for _, name := range n.names {
			index[name] = n
		}
	}
	return index
}

func spread(nodes []*node) {
	for i, n := range nodes {
		n.y = 100 * (float64(i) + 0.5) / float64(len(nodes))
	}
}

func (n *node) meanHeight(homes map[string]*node) float64 {
	var sum float64
	for _, l := range n.links {
		sum += homes[l.Home].y
	}
	// Rounding keeps boxes with the same homes in their order.
	return math.Round(sum / float64(len(n.links)))
}

func (s side) describe(n *node, q query) {
	n.Tone, n.Title, n.Href = bundleTone(n.links), n.names[0], bundleHref(n.links, q)
	if n.IsGroup() {
		n.Title, n.Members = phrase.Count(len(n.names), string(s.key)), slices.Min(n.names)+" … "+slices.Max(n.names)
	}
	only, health := n.links[0], tallyOf(n.links, (*link).health)
	notes := []string{fmt.Sprintf("%d of %d links Ready", health.Ready(), health.Total())}
	if len(n.links) == 1 {
		notes[0] = only.Condition.Word
	}
	if slices.ContainsFunc(n.links, func(l *link) bool { return l.Usage != nil }) {
		notes = append(notes, phrase.Count(running(n.links), "pod"))
	}
	if len(n.links) == 1 && s.key == hostKey {
		n.Gauge = only.Fullest
		if only.Waiting() > 0 {
			notes = append(notes, fmt.Sprintf("%d waiting", only.Waiting()))
		}
	}
	n.Note = strings.Join(notes, " · ")
}

// bundleTone is the worst of some links, but only a warning while others among them work.
func bundleTone(links []*link) tone {
	tones := tallyOf(links, (*link).tone)
	if worst := tones.worst(); worst > warning || tones[failed]+tones[unknown] == len(links) {
		return worst
	}
	return warning
}

// bundleHref leads to a link, or to a map that is narrowed to what several have in common.
func bundleHref(links []*link, q query) string {
	if len(links) == 1 {
		return links[0].Href()
	}
	if len(grouped(links, homeOf)) == 1 {
		q = q.with(homeKey, links[0].Home)
	}
	if len(grouped(links, hostOf)) == 1 {
		q = q.with(hostKey, links[0].Host)
	}
	switch tones := tallyOf(links, (*link).tone); len(links) {
	case tones[ready]:
		q = q.with(showKey, showReady)
	case tones[failed] + tones[unknown] + tones[warning]:
		q = q.with(showKey, showProblems)
	}
	return q.at("links").href()
}

func running(links []*link) (pods int) {
	for _, l := range links {
		pods += l.Pods.Running
	}
	return pods
}
