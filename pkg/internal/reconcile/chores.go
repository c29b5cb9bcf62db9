package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/apply"
	"github.com/exclave-dev/exclave/pkg/internal/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
	"github.com/exclave-dev/exclave/pkg/internal/links"
)

// choreInterval spaces out looks at pods, which no watch of the reconciler's shows.
const choreInterval = 3 * time.Second

// chores is what a term does besides applying. A cluster at rest has none.
type chores struct {
	configs    []contract.Link
	departures []links.Departure
	// wasIdle holds the departures that had no pods at the last look. One more
	// such look ends them, which gives the agent time to finish.
	wasIdle []links.Departure
	leaving []apply.Finding
	// freed holds the Lost hosts that have no pods left here.
	freed   map[string]bool
	looksAt time.Time

	held          []apply.Held
	hasPods       []apply.Finding
	pruneFailures []apply.Finding
	prunesAt      time.Time
}

// reviewChores follows a change of the inventory.
func (t *term) reviewChores() {
	objects := t.inventory.Objects()
	t.chores = chores{configs: links.Configs(objects), departures: links.Departures(objects), wasIdle: t.wasIdle, freed: map[string]bool{}}
}

func (t *term) doChores(ctx context.Context, v view) ([]apply.Change, error) {
	t.issuer.serve(t.configs)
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
	if summary := t.applier.Summary(); len(t.inventory.Leftovers) == 0 || summary.Unwritten > 0 {
		// What replaces an object must be in place before that goes.
		return nil, nil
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
	over := slices.DeleteFunc(slices.Clone(idle), func(d links.Departure) bool { return t.once == nil && !slices.Contains(t.wasIdle, d) })
	t.wasIdle, t.leaving = idle, waiting
	if len(over) == 0 {
		return nil
	}
	return t.want(ctx, links.Release(t.inventory.Objects(), over), false)
}

// sortDepartures parts departures into those that have no pods, and why the others wait.
func sortDepartures(ctx context.Context, client *cluster.Client, departures []links.Departure, configs []contract.Link) (idle []links.Departure, waiting []apply.Finding) {
	for _, d := range departures {
		why, err := links.Awaits(ctx, client, d, configs)
		if err != nil {
			why = "its pods cannot be listed: " + err.Error()
		}
		if why == "" {
			idle = append(idle, d)
		} else {
			waiting = append(waiting, apply.Finding{Object: d.String(), Detail: why})
		}
	}
	return idle, waiting
}

func (t *term) prune(ctx context.Context) ([]apply.Change, error) {
	plan := t.inventory.DecidePrune(t.head.Settings.Prune)
	settled := map[apply.Ref]bool{}
	t.held = slices.DeleteFunc(plan.Held, func(held apply.Held) bool {
		settled[held.Ref] = !t.applier.Exists(ctx, held.Ref)
		return settled[held.Ref]
	})
	var changes []apply.Change
	if !time.Now().Before(t.prunesAt) && len(plan.Delete)+len(plan.Release) > 0 {
		t.hasPods, t.pruneFailures, t.prunesAt = nil, nil, time.Now().Add(choreInterval)
		changes = t.remove(ctx, plan, settled)
	}
	if len(t.hasPods)+len(t.pruneFailures) > 0 {
		t.wakeAt(t.prunesAt)
	}
	before := len(t.inventory.Leftovers)
	t.inventory.Leftovers = slices.DeleteFunc(t.inventory.Leftovers, func(l apply.Leftover) bool { return settled[l.Ref] })
	if len(t.inventory.Leftovers) == before {
		return changes, nil
	}
	return changes, t.save(ctx, t.store.Save)
}

// remove carries out a plan, and marks in settled what can leave the inventory.
func (t *term) remove(ctx context.Context, plan apply.Pruning, settled map[apply.Ref]bool) []apply.Change {
	removals := t.applier.Remove(ctx, plan.Delete)
	for _, ref := range plan.Release {
		removals = append(removals, apply.Removal{Ref: ref})
	}
	generated := map[apply.Ref]bool{}
	for _, leftover := range t.inventory.Leftovers {
		generated[leftover.Ref] = leftover.Generated
	}
	staying := links.IDs(t.inventory.Objects())
	var changes []apply.Change
	for _, removal := range removals {
		if removal.Deleted {
			changes = append(changes, apply.Change{Ref: removal.Ref, Action: apply.Deleted})
		}
		if removal.Err == nil && generated[removal.Ref] {
			removal.Err = links.Sweep(ctx, t.client, removal.Ref, staying)
		}
		switch settled[removal.Ref] = removal.Err == nil; {
		case errors.Is(removal.Err, apply.ErrHasPods):
			t.hasPods = append(t.hasPods, apply.Finding{Object: removal.String(), Detail: removal.Err.Error()})
		case removal.Err != nil:
			t.pruneFailures = append(t.pruneFailures, apply.Finding{Object: removal.String(), Detail: "cannot be pruned: " + removal.Err.Error()})
		}
	}
	return changes
}
