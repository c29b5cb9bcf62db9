package decide

import (
	"cmp"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Preview returns what the applier would be given once a proposal was wholly in force, whatever
// it waits for. screened replaces the proposal's own objects. What does not build, or is not chosen, is paused.
func Preview(config Config, stored Stored, p *Proposal, screened []object.Object) (object.Inventory, map[string]apply.App) {
	s := Start(config, Loaded{Stored: stored}, Announcer{})
	before, after, contents := s.applierApps(), s.applierApps(), map[string][]object.Object{}
	for name, app := range after {
		app.Paused = true
		if name != "" && p.app(name) == nil && config.Chooses(name) {
			app.Paused, app.Prune, contents[name] = false, cmp.Or(s.apps.find(name).StatedPrune, p.Cluster.Prune), nil
		}
		after[name] = app
	}
	if p.Failure == "" && config.Chooses(fleet.ManifestsApp) {
		after[""], contents[""] = apply.App{Drift: p.Cluster.Drift, Prune: p.Cluster.Prune}, screened
	}
	for _, proposed := range p.Apps {
		if proposed.Failure == "" && config.Chooses(proposed.Name) {
			after[proposed.Name], contents[proposed.Name] = applierApp(proposed.Settings), proposed.Objects
		}
	}
	inv := stored.Inventory.Settle(s.pruneMode)
	return rehash(inv, inv.Advance(p.Revision, claimsOf(p, stored.Salt).replace(inv, contents)), before, after), after
}
