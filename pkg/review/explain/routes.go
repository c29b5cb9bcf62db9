package explain

import (
	"fmt"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// Picture draws the hosts that get the pods, and dashes those that are ruled out.
func (n *Namespace) Picture() *Picture {
	p := &Picture{title: "Namespace " + n.name, summary: "where its pods can run"}
	if len(n.routes) == 0 {
		p.summary = n.staysHome()
	}
	for i, r := range n.routes {
		if len(p.arrows) >= mostArrows {
			p.summary += fmt.Sprintf(", from %d of its %d homes; choose others with --cluster", i, len(n.routes))
			break
		}
		n.draw(p, r)
	}
	return p
}

func (n *Namespace) draw(p *Picture, r route) {
	from, home := len(p.boxes), boxFor([]*fleet.Cluster{n.fleet.Cluster(r.policy.Home)})
	home.lines = append(home.lines, "OffloadPolicy "+r.policy.Name, string(r.policy.Placement))
	if r.arrivedFrom != "" {
		home.lines = append(home.lines, "passes on the pods of "+r.arrivedFrom)
	}
	p.boxes = append(p.boxes, home)
	add := func(clusters []*fleet.Cluster, out bool, lines ...string) {
		b := boxFor(clusters)
		b.muted = out
		p.arrows = append(p.arrows, arrow{from, len(p.boxes), lines, out})
		p.boxes = append(p.boxes, b)
	}
	for _, hosts := range groups(r.allowed, func(c *fleet.Cluster) string {
		if len(r.allowed) <= mostSingleClusters {
			return c.Name
		}
		return ""
	}) {
		add(hosts, false, "runs in the namespace "+r.policy.HostNamespace(r.namespace), "reaches "+apiServer(r.policy))
	}
	for _, group := range groups(r.ruledOut, func(v verdict) string { return v.reason }) {
		clusters, why := summarize(group)
		add(clusters, true, "ruled out: "+why, some(distinct(group, func(v verdict) string { return v.at.String() })))
	}
}
