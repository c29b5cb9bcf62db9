package decide

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

const (
	// LinkCheckInterval spaces out looks at pods, which no watch of the reconciler's shows.
	LinkCheckInterval = 3 * time.Second
	// agentCleanupTime is how long an agent has, after a link's last pod, to remove its copies and report.
	agentCleanupTime = 8 * time.Second
)

// linkWork is what the links among the objects need besides being applied. A cluster at rest has none.
type linkWork struct {
	configs    []contract.Link
	refusals   []object.Finding
	departures []links.Departure
	// idleSince holds the departures that have had no pods at each check since.
	idleSince map[links.Departure]time.Time
	leaving   []object.Finding
	// freed holds the Lost hosts that have no pods left here.
	freed     []string
	nextCheck time.Time
}

// reviewLinks follows a change of the inventory.
func (s *State) reviewLinks() {
	objects := s.Inventory.ObjectsOf("")
	s.links = linkWork{configs: links.Configs(objects), refusals: links.Refusals(objects), departures: links.Departures(objects), idleSince: s.links.idleSince}
}

// namespacesWatched reports whether the last pass shows that the granted namespaces are as written.
func (s *State) namespacesWatched(p *Proposal) bool {
	return s.pass != nil && len(s.pass.Drifted) == 0 && reflect.DeepEqual(settingsOf(p.Fleet, p.Cluster).Drift, s.Head.Settings.Drift)
}

// lostHosts lists the Lost clusters that may still have pods here. It reads the
// newest fleet if it can, so that a cluster that does not build is freed too.
func (s *State) lostHosts(git Git) []string {
	states := s.Head.Settings.States
	if v := s.verdict; v.stage == unbuildable && v.proposal.Revision == git.Revision {
		states = statesOf(v.proposal.Fleet)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(states)), func(host string) bool {
		return states[host] != fleet.Lost || slices.Contains(s.links.freed, host)
	})
}

// noteLinks lets go of the departures whose pods have gone, and reports whether that changed the inventory.
func (s *State) noteLinks(check *LinkCheck, now time.Time) (changed bool) {
	if check == nil {
		return false
	}
	since := map[links.Departure]time.Time{}
	var over []links.Departure
	for _, d := range check.Idle {
		since[d] = cmp.Or(s.links.idleSince[d], now)
		if s.Mode != Forever || now.Sub(since[d]) >= agentCleanupTime {
			over = append(over, d)
		}
	}
	s.links.idleSince, s.links.leaving = since, check.Waiting
	s.links.freed, s.links.nextCheck = slices.Concat(s.links.freed, check.Freed), now.Add(LinkCheckInterval)
	return len(over) > 0 && s.want(links.Release(s.Inventory.ObjectsOf(""), over), false, now)
}
