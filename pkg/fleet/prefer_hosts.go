package fleet

import (
	"slices"
	"strconv"
	"time"
)

// Preference returns a host's place in PreferHosts, from 1. A host that no selector
// matches comes after them all. It is 0 for a policy with no PreferHosts.
func (p *Policy) Preference(host *Cluster) int {
	if len(p.PreferHosts) == 0 {
		return 0
	}
	if at := slices.IndexFunc(p.PreferHosts, func(s Selector) bool { return s.Matches(host.Name, host.Labels) }); at >= 0 {
		return at + 1
	}
	return len(p.PreferHosts) + 1
}

// checkPlacing checks preferHosts and waitForRoom. It follows checkPolicy, which finds the policy's links.
func (c *checker) checkPlacing(p *Policy) {
	s, links := c.source(kindPolicy, p.Name), c.policyLinks[p]
	if p.WaitForRoom != nil && p.WaitForRoom.Duration < time.Second {
		c.fail(s, s.at("waitForRoom"), "waitForRoom is %v, and a host's scheduler needs at least 1s; raise it", p.WaitForRoom.Duration)
	}
	for _, field := range []struct {
		name  string
		given bool
	}{{"preferHosts", len(p.PreferHosts) > 0}, {"waitForRoom", p.WaitForRoom != nil}} {
		if field.given && len(links) > 0 && c.fleet.Peering(links[0].Peering).Scheduling == SchedulingHost {
			c.fail(s, s.at(field.name), "%s has no effect, since Peering %q has scheduling: Host and so one host only; remove it", field.name, links[0].Peering)
		}
	}
	for i := range p.PreferHosts {
		selector, path := &p.PreferHosts[i], []string{"preferHosts", strconv.Itoa(i)}
		sure := c.checkExpressions(s, selector.MatchExpressions, path...) && s.sure("preferHosts")
		for j, name := range selector.Names {
			sure = c.reference(s, "preferHosts.names", name, s.at(under(path, "names", strconv.Itoa(j))...)) != nil && sure
		}
		if !sure || !c.picksAll(selector) || len(links) == 0 || c.unsureHomes[p.Home] {
			continue
		}
		matches := func(l *Link) bool { return selector.Matches(l.Host, c.fleet.Cluster(l.Host).Labels) }
		switch {
		case !slices.ContainsFunc(links, matches):
			why := c.whyNothing(selector)
			if len(c.pick(selector)) > 0 {
				why = "add what it matches to hosts, or to a Peering of this home, or remove the entry"
			}
			c.warn(s, s.at(path...), "preferHosts[%d] matches none of the policy's hosts; %s", i, why)
		case !slices.ContainsFunc(links, func(l *Link) bool { return p.Preference(c.fleet.Cluster(l.Host)) == i+1 }):
			c.warn(s, s.at(path...), "preferHosts[%d] matches only hosts that an earlier entry matches; move it up, or remove it", i)
		}
	}
}
