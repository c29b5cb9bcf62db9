package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// capacity says what a route's hosts can add, and which priorities hold there.
func (n *Namespace) capacity(r route) (growth, priority []string) {
	peerings := map[string]*fleet.Peering{}
	for _, link := range n.fleet.Links {
		if link.Home == r.policy.Home {
			peerings[link.Host] = n.fleet.Peering(link.Peering)
		}
	}
	peered := slices.DeleteFunc(slices.Clone(r.allowed), func(host *fleet.Cluster) bool { return peerings[host.Name] == nil })
	for _, hosts := range groups(peered, func(host *fleet.Cluster) string { return peerings[host.Name].Name }) {
		nodes := peerings[hosts[0].Name].Nodes
		if nodes.Elastic != nil {
			growth = append(growth, listed(hosts)+": "+upTo(nodes.Elastic))
		}
		for _, pool := range nodes.Pools {
			if pool.Elastic != nil {
				growth = append(growth, fmt.Sprintf("%s, pool %s: %s", listed(hosts), pool.Name, upTo(pool.Elastic)))
			}
		}
	}
	classes := func(host *fleet.Cluster) string { return strings.Join(host.Hosting.PriorityClasses, ", ") }
	for _, hosts := range groups(peered, classes) {
		if lent := classes(hosts[0]); lent != "" {
			priority = append(priority, fmt.Sprintf("holds in %s for %s; other classes count as 0", listed(hosts), lent))
		}
	}
	return growth, priority
}

func upTo(elastic *fleet.Elastic) string {
	var amounts []string
	for _, name := range slices.Sorted(maps.Keys(elastic.NodeCapacity)) {
		amounts = append(amounts, fmt.Sprint(new(elastic.NodeCapacity[name]), " ", name))
	}
	return fmt.Sprintf("up to %d × (%s)", elastic.MaxNodes, strings.Join(amounts, ", "))
}
