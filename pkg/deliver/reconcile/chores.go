package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

const (
	// choreInterval spaces out looks at pods, which no watch of the reconciler's shows.
	choreInterval = 3 * time.Second
	// tidyTime is how long an agent has, after a link's last pod, to remove its copies and report.
	tidyTime = 8 * time.Second
)

// chores is what a term does besides applying. A cluster at rest has none.
type chores struct {
	configs    []contract.Link
	refusals   []object.Finding
	departures []links.Departure
	// idleSince holds the departures that have had no pods at each look since.
	idleSince map[links.Departure]time.Time
	leaving   []object.Finding
	// freed holds the Lost hosts that have no pods left here.
	freed   map[string]bool
	looksAt time.Time

	pruning pruneOutcome
}

// reviewChores follows a change of the inventory.
func (t *term) reviewChores() {
	objects := t.inventory.Objects()
	t.chores = chores{configs: links.Configs(objects), refusals: links.Refusals(objects), departures: links.Departures(objects), idleSince: t.idleSince, freed: map[string]bool{}}
}

func (t *term) doChores(ctx context.Context, v view) ([]apply.Change, error) {
	t.issuer.serve(t.configs)
	if len(t.refusals) > 0 {
		t.wakeAt(t.screensAt)
	}
	if lost := t.lostHosts(v); len(lost)+len(t.departures) > 0 {
		if !time.Now().Before(t.looksAt) {
			t.looksAt = time.Now().Add(choreInterval)
			t.freeLost(ctx, lost)
			if err := t.seeOff(ctx); err != nil {
				return nil, err
			}
		}
		t.wakeAt(t.looksAt)
	}
	return t.prune(ctx)
}

// lostHosts lists the Lost clusters that may still have pods here. It reads the
// newest fleet if it can, so that a cluster that does not build is freed too.
func (t *term) lostHosts(v view) []string {
	states := t.head.Settings.States
	if t.judged != nil && t.judged.failure != "" && t.judged.revision == v.revision {
		states = statesOf(v.revision.fleet)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(states)), func(host string) bool { return states[host] != fleet.Lost || t.freed[host] })
}

func (t *term) freeLost(ctx context.Context, hosts []string) {
	for _, host := range hosts {
		freed, err := links.FreeLost(ctx, t.client, contract.LinkID(t.Name, host))
		if t.freed[host] = freed == 0 && err == nil; !t.freed[host] {
			t.log.Warn("freeing the pods of a Lost host", "host", host, "pods", freed, "error", err)
		}
	}
}

// seeOff lets go of the departures whose pods have gone.
func (t *term) seeOff(ctx context.Context) error {
	idle, waiting := sortDepartures(ctx, t.client, t.departures, t.configs)
	since := map[links.Departure]time.Time{}
	for _, d := range idle {
		since[d] = cmp.Or(t.idleSince[d], time.Now())
	}
	t.idleSince, t.leaving = since, waiting
	over := slices.DeleteFunc(idle, func(d links.Departure) bool { return t.once == nil && time.Since(since[d]) < tidyTime })
	if len(over) == 0 {
		return nil
	}
	return t.want(ctx, links.Release(t.inventory.Objects(), over), false)
}

// sortDepartures parts departures into those that have no pods, and why the others wait.
func sortDepartures(ctx context.Context, client *kube.Client, departures []links.Departure, configs []contract.Link) (idle []links.Departure, waiting []object.Finding) {
	for _, d := range departures {
		why, err := links.Awaits(ctx, client, d, configs)
		if err != nil {
			why = "its pods cannot be listed: " + err.Error()
		}
		if why == "" {
			idle = append(idle, d)
		} else {
			waiting = append(waiting, object.Finding{Object: d.String(), Detail: why})
		}
	}
	return idle, waiting
}
