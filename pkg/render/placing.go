package render

import (
	"slices"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render/link"
)

// placing says which of a policy's pods need the placer, given the links that carry them.
func placing(f *fleet.Fleet, p *fleet.Policy, links []fleet.Link) contract.Placing {
	if len(links) == 0 || f.Peering(links[0].Peering).Scheduling == fleet.SchedulingHost {
		return ""
	}
	homeToo := p.Placement != fleet.HostsOnly && f.Cluster(p.Home).RunsPods
	var summed, elastic, agentBeyondHosts bool
	choice := homeToo || len(links) > 1
	for _, l := range links {
		nodes := f.Peering(l.Peering).Nodes
		summed, choice = summed || contract.NodeMode(nodes.Mode) != contract.NodesPerNode, choice || len(nodes.Pools) > 1
		elastic = elastic || nodes.Elastic != nil || slices.ContainsFunc(nodes.Pools, func(pool fleet.Pool) bool { return pool.Elastic != nil })
		agentBeyondHosts = agentBeyondHosts || l.AgentCluster != l.Host
	}
	reflectsGroups := slices.ContainsFunc(p.Reflect, func(kind fleet.ReflectedKind) bool { return kind.Resource == "podgroups" })
	asked := len(p.PreferHosts) > 0 || p.WaitForRoom != nil || elastic || reflectsGroups
	// With every agent in a host, one site would place the pods of all, and hold them up for a while when it is cut off.
	// A pod that home could run must also not wait for an agent where admission needs none, or
	// in a namespace that a glob has matched and no link serves yet.
	placerAtHand := agentBeyondHosts && (!homeToo || f.Cluster(p.Home).Admission != fleet.AdmissionPolicy && !link.HasGlobs(p))
	needed := choice && (asked || summed && placerAtHand)
	switch {
	case homeToo && (p.Placement == fleet.PreferHome || needed && !placerAtHand):
		return contract.PlaceAfterHome
	case needed:
		return contract.PlaceAll
	case len(p.KeepTogether) > 0:
		return contract.PlaceGroups
	}
	return ""
}
