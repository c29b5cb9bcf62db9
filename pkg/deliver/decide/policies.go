package decide

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// policiesAhead is the drift and prune that a cluster takes while its revision waits for a wave. They
// wait for none, since they are how an operator stops harm. But they would act on the old manifests,
// so one that would delete or overwrite what the revision means to keep goes with the revision.
func policiesAhead(head state.Head, inv object.Inventory, next state.Settings, objects []object.Object) state.Settings {
	proposed := make(map[object.Identity][]byte, len(objects))
	for _, o := range objects {
		proposed[o.Identity()] = o.JSON
	}
	if next.Prune == object.PruneAlways && slices.ContainsFunc(inv.Leftovers, func(l object.Leftover) bool { return proposed[l.Identity()] != nil }) {
		next.Prune = head.Settings.Prune
	}

	was, drifted := head.Settings.Drift, head.Status.Drifted
	ignoresLess := slices.ContainsFunc(was.Ignore, func(rule fleet.IgnoreRule) bool {
		return !slices.ContainsFunc(next.Drift.Ignore, func(kept fleet.IgnoreRule) bool { return reflect.DeepEqual(rule, kept) })
	})
	resumes := was.Mode == fleet.DriftReport && next.Drift.Mode != fleet.DriftReport
	for _, entry := range inv.Entries {
		ref := entry.Ref()
		if entry.Generated || bytes.Equal(proposed[ref.Identity()], entry.JSON) {
			continue
		}
		if ignoresLess {
			next.Drift.Ignore = was.Ignore
		}
		if resumes && (drifted.Count > len(drifted.First) || slices.ContainsFunc(drifted.First, func(f object.Finding) bool { return f.Object == ref.String() })) {
			next.Drift.Mode = was.Mode
		}
	}
	return next
}

// settingsAhead is the settings of an App whose new content is not in force.
func settingsAhead(a state.App, inv object.Inventory, proposed *ProposedApp) fleet.AppSettings {
	settings, next := a.Settings, state.Settings{Drift: proposed.Settings.Drift, Prune: proposed.Settings.Prune}
	if was := (state.Settings{Drift: settings.Drift, Prune: settings.Prune}); !reflect.DeepEqual(was, next) {
		next = policiesAhead(state.Head{Settings: was, Status: a.Status}, partOf(inv, a.Name), next, proposed.Objects)
	}
	settings.Drift, settings.Prune, settings.Suspend = next.Drift, next.Prune, proposed.Settings.Suspend
	// An account confines what is in force as soon as Git names it.
	settings.ServiceAccount = cmp.Or(proposed.Settings.ServiceAccount, settings.ServiceAccount)
	return settings
}

// partOf is the entries and leftovers of one App.
func partOf(inv object.Inventory, app string) object.Inventory {
	return object.Inventory{
		Entries:   slices.DeleteFunc(slices.Clone(inv.Entries), func(e object.Entry) bool { return e.App != app }),
		Leftovers: slices.DeleteFunc(slices.Clone(inv.Leftovers), func(l object.Leftover) bool { return l.App != app }),
	}
}

// takePolicies puts drift and prune in force, and notes which objects a revision wants kept.
func (s *State) takePolicies(settings state.Settings, p *Proposal) {
	was := s.Head.Settings
	inv := s.Inventory
	if !reflect.DeepEqual(was.Drift, settings.Drift) || was.Prune != settings.Prune {
		inv, s.inventoryChanged = inv.WithHashes(apply.ClearHashes(partOf(inv, "").Entries, was.Drift.Ignore, settings.Drift.Ignore)), true
	}
	// What was let go under the old mode must be stored along with the new one.
	inv, keepsMore := inv.Settle(s.pruneMode).Foresee(p.Objects, map[string]object.PruneMode{"": p.Cluster.Prune})
	s.Inventory, s.saves.objects = inv, s.saves.objects || keepsMore || settings.Prune != was.Prune
	s.Head.Settings.Drift, s.Head.Settings.Prune = settings.Drift, settings.Prune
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
