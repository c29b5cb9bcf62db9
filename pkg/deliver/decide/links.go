package decide

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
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

// of returns the work for a changed inventory.
func (w linkWork) of(inv object.Inventory) linkWork {
	objects := inv.ObjectsOf("")
	return linkWork{configs: links.Configs(objects), refusals: links.Refusals(objects), departures: links.Departures(objects), idleSince: w.idleSince}
}

// namespacesWatched reports whether the last pass shows that the granted namespaces are as written.
func namespacesWatched(pass *apply.Summary, was state.Settings, p *Proposal) bool {
	return pass != nil && len(pass.Drifted) == 0 && reflect.DeepEqual(settingsOf(p.Fleet, p.Cluster).Drift, was.Drift)
}

// lostHosts lists the Lost clusters that may still have pods here. It reads the
// newest fleet if it can, so that a cluster that does not build is freed too.
func (w linkWork) lostHosts(states map[string]fleet.State, v verdict, git Git) []string {
	if v.stage == unbuildable && v.proposal.Revision == git.Revision {
		states = statesOf(v.proposal.Fleet)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(states)), func(host string) bool {
		return states[host] != fleet.Lost || slices.Contains(w.freed, host)
	})
}

// note takes in a check, and returns the departures that are over.
func (w *linkWork) note(check *LinkCheck, mode Mode, now time.Time) (over []links.Departure) {
	if check == nil {
		return nil
	}
	since := map[links.Departure]time.Time{}
	for _, d := range check.Idle {
		since[d] = cmp.Or(w.idleSince[d], now)
		if mode != Forever || now.Sub(since[d]) >= agentCleanupTime {
			over = append(over, d)
		}
	}
	w.idleSince, w.leaving = since, check.Waiting
	w.freed, w.nextCheck = slices.Concat(w.freed, check.Freed), now.Add(LinkCheckInterval)
	return over
}
