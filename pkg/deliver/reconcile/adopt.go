package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// verdict is what came of the newest proposal.
type verdict struct {
	// judged is the last rendered proposal to be looked at, and taken is true once it is in force.
	judged       *proposal
	taken        bool
	buildFailure string
	// blocker is the cluster whose wave holds the proposal back, and behind says so.
	blocker      string
	blockerMoved <-chan struct{}
	behind       string
}

// consider puts a proposal in force, or as much of it as may go ahead of its wave.
func (t *term) consider(ctx context.Context, p *proposal) error {
	if p == nil || p == t.judged && (t.taken || p.failure != "") {
		return nil
	}
	if p.cluster.Suspend {
		t.head.Settings.Suspend, t.behind = true, ""
		return nil
	}
	if !p.rendered || p.failure != "" {
		if err := t.takeLost(ctx, p.revision.fleet); err != nil || !p.rendered {
			return err
		}
	}
	unseen := p != t.judged
	t.judged, t.taken, t.buildFailure, t.blocker, t.behind = p, false, p.failure, "", p.caveat()
	t.head.Settings.Suspend = false
	name := p.revision.name
	inForce := t.head.Revision == name && (t.damage == nil || t.store.Incomplete())
	switch {
	case p.failure != "":
		return nil
	case inForce && t.damage == nil && t.head.Renderer > state.Renderer:
		t.taken, t.behind = true, "a later release of Exclave rendered this revision, and this one keeps that"
		return nil
	}
	waitsFor := blocker(p.revision.fleet, p.cluster, func(other *fleet.Cluster) bool {
		standing, moved := t.board.follow(other.Name)
		passed := t.passes(other, standing, name)
		if !passed {
			t.blockerMoved = moved
		}
		return passed
	})
	if waitsFor == nil || t.head.Revision == name {
		t.taken = true
		return t.take(ctx, p, !inForce)
	}
	t.blocker, t.behind = waitsFor.Name, waitingFor(waitsFor, t.board.standing(waitsFor.Name), name)
	if t.head.Revision != "" && unseen {
		t.takePolicies(policiesAhead(t.head, t.inventory, settingsOf(p.revision.fleet, p.cluster), p.objects), p)
	}
	return t.takeStates(ctx, p)
}

// passes reports whether a cluster of an earlier wave lets a revision on.
func (t *term) passes(other *fleet.Cluster, standing Standing, revision string) bool {
	switch {
	case t.Choice.SkipWaves:
		return true
	case other.Suspend:
		return standing.passedSuspended(revision)
	}
	return standing.passed(revision, t.once == nil || t.once.wait)
}

// takeLost marks the fleet's Lost hosts without waiting for a build, which may take minutes or fail.
func (t *term) takeLost(ctx context.Context, f *fleet.Fleet) error {
	if t.head.Revision == "" || t.head.Settings.Suspend || t.damage != nil {
		return nil //nolint:nilerr // The damage is in the status.
	}
	for _, host := range f.Clusters {
		if host.State != fleet.Lost || t.head.Settings.States[host.Name] == fleet.Lost {
			continue
		}
		// The saved head shares the old map.
		states := map[string]fleet.State{}
		maps.Copy(states, t.head.Settings.States)
		states[host.Name], t.head.Settings.States = fleet.Lost, states
		if err := t.want(ctx, links.MarkLost(t.inventory.Objects(), t.Name, host.Name), false); err != nil {
			return err
		}
	}
	return nil
}

// take records a revision before any of its objects is written, so that whoever
// holds the Lease next neither orphans them nor goes back.
func (t *term) take(ctx context.Context, p *proposal, isNew bool) error {
	if t.store.Incomplete() {
		t.inventory, t.damage = t.store.Complete(p.objects), nil
	}
	settings := settingsOf(p.revision.fleet, p.cluster)
	t.takePolicies(settings, p)
	t.head.Settings, t.head.Source, t.head.Renderer = settings, t.source(), state.Renderer
	t.store.SetRoster(p.revision.rosterFor(p.cluster))
	if isNew {
		now := time.Now().UTC()
		t.head.Revision, t.head.Taken = p.revision.name, now
		was := t.head.Status
		t.head.Status = state.Status{Reason: state.Progressing, Message: "applying", Since: now, Held: was.Held, LastRepair: was.LastRepair}
		t.head.Unready.Reason = cmp.Or(t.head.Unready.Reason, state.Progressing)
		t.log.Info("taking a revision", "revision", t.head.Revision, "objects", len(p.objects))
	}
	if t.damage != nil {
		t.head.Status.Notice = fmt.Sprintf("%v; it was made anew from Git, and objects that only the old one listed will not be pruned", t.damage)
		t.announcer.notice(t.head.Revision, string(state.Damaged), t.head.Status.Notice)
	}
	if err := t.replace(ctx, p.revision.fleet, p.over(t.inventory.Objects()), isNew); err != nil {
		return err
	}
	if t.damage = nil; isNew {
		t.announcer.revision(t.head.Revision)
		t.publish()
	}
	return nil
}

// takeStates lets a change of state past the waves: the links of each cluster
// whose state has changed are taken from the new revision, and nothing else is.
func (t *term) takeStates(ctx context.Context, p *proposal) error {
	f := p.revision.fleet
	before, after := t.head.Settings.States, statesOf(f)
	if maps.Equal(before, after) || t.head.Revision == "" || t.damage != nil {
		return nil //nolint:nilerr // The damage is in the status.
	}
	affected := map[string]bool{}
	for _, changed := range f.Clusters {
		if before[changed.Name] == after[changed.Name] {
			continue
		}
		for _, other := range f.Clusters {
			affected[contract.LinkID(changed.Name, other.Name)] = true
			affected[contract.LinkID(other.Name, changed.Name)] = true
		}
	}
	t.head.Settings.States = after
	current := t.inventory.Objects()
	return t.replace(ctx, f, links.Graft(current, p.over(current), func(id string) bool { return affected[id] }), false)
}

// replace makes objects the wanted ones, with what their departures still need.
func (t *term) replace(ctx context.Context, f *fleet.Fleet, objects []object.Object, always bool) error {
	objects = links.Retain(f, t.inventory.Objects(), t.screenNamespaces(ctx, objects))
	// What leaves with no pods need not be cordoned first.
	idle, _ := sortDepartures(ctx, t.client, links.Departures(objects), links.Configs(objects))
	return t.want(ctx, links.Release(objects, idle), always)
}

// want stores a new list of objects, if it differs, and hands it to the applier.
func (t *term) want(ctx context.Context, objects []object.Object, always bool) error {
	next := t.inventory.Advance(t.head.Revision, objects).Settle(t.head.Settings.Prune).ForgetPruned(time.Now())
	if !always && next.SameObjects(t.inventory) {
		t.reviewChores()
		return nil
	}
	t.inventory, t.digest = next, ""
	if t.applier != nil {
		t.applier.Want(t.inventory)
	}
	t.reviewChores()
	return t.saveObjects(ctx)
}

func settingsOf(f *fleet.Fleet, c *fleet.Cluster) state.Settings {
	settings := state.Settings{Delivery: c.Delivery, Drift: fleet.Drift{Mode: c.Drift.Mode}, Prune: c.Prune, States: statesOf(f)}
	// Empty and absent must compare equal after being stored.
	settings.Drift.Ignore = append(settings.Drift.Ignore, c.Drift.Ignore...)
	return settings
}

func statesOf(f *fleet.Fleet) map[string]fleet.State {
	var states map[string]fleet.State
	for _, c := range f.Clusters {
		if c.State == fleet.Active {
			continue
		}
		if states == nil {
			states = map[string]fleet.State{}
		}
		states[c.Name] = c.State
	}
	return states
}
