package fleet

import (
	"fmt"
	"maps"
	"slices"
)

// checkSurvival checks that no one group of clusters takes every link of a policy
// with it, by holding the link's host or its agent.
//
// A host that is Cordoned, Draining or Lost still counts: the commit that deals
// with an outage must not be refused because of that outage.
func (c *checker) checkSurvival(s *source, g *Guardrail, p *Policy) {
	home, links := c.fleet.Cluster(p.Home), c.policyLinks[p]
	if home == nil || home.State == Retired || !c.source(kindPolicy, p.Name).sure("hosts") {
		return
	}
	at := s.at("surviveLossOf")
	if len(links) == 0 {
		c.fail(s, at, "OffloadPolicy %q (%s) has no host at all; give it hosts that can stand in for each other", p.Name, p.HostsPosition)
		return
	}
	var unlabelled []string
	hosts, broken := map[string]int{}, map[string]int{}
	for _, link := range links {
		group, known := c.groupOf(g, link.Host)
		if !known {
			unlabelled = append(unlabelled, link.Host)
		}
		hosts[group]++
		broken[group]++
		_, peering := c.peeringOf(link)
		if agentGroup, known := c.groupOf(g, link.AgentCluster); known && agentGroup != group && peering.sure("agent.runIn", "agent.cluster") {
			broken[agentGroup]++
		}
	}
	if unlabelled != nil {
		c.fail(s, at, "every host of OffloadPolicy %q must carry the label %q, which is missing on %s; add it%s",
			p.Name, g.SurviveLossOf, some(unlabelled), c.hint(g.SurviveLossOf, func() []string { return c.otherKeys(unlabelled[0]) }))
		return
	}
	homeGroup, homeKnown := c.groupOf(g, p.Home)
	for _, group := range slices.Sorted(maps.Keys(broken)) {
		loss := fmt.Sprintf("the clusters with %s=%s", g.SurviveLossOf, group)
		if g.SurviveLossOf == "cluster" {
			loss = fmt.Sprintf("the cluster %q", group)
		}
		switch {
		case broken[group] < len(links):
		case hosts[group] == len(links):
			c.fail(s, at, "losing %s leaves OffloadPolicy %q (%s) with no host; add a host elsewhere", loss, p.Name, p.HostsPosition)
		case hosts[group] == 0 && homeKnown && group == homeGroup:
			// This is the loss of the home alone, which no placing of agents survives.
		default:
			c.fail(s, at, "losing %s leaves OffloadPolicy %q (%s) with no agent for its other hosts; set agent.runIn to Host in their Peering", loss, p.Name, p.HostsPosition)
		}
	}
}

func (c *checker) groupOf(g *Guardrail, name string) (group string, known bool) {
	cluster := c.fleet.Cluster(name)
	if cluster == nil || g.SurviveLossOf == "cluster" {
		return name, cluster != nil
	}
	group, known = cluster.Labels[g.SurviveLossOf]
	return group, known
}

// otherKeys lists what surviveLossOf could be instead, going by one host.
func (c *checker) otherKeys(host string) []string {
	return append(slices.Sorted(maps.Keys(c.fleet.Cluster(host).Labels)), "cluster")
}
