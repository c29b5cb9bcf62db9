package decide

import (
	"maps"
	"reflect"
	"slices"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// claims is what a built proposal states, by App. The manifests are the App "".
type claims struct {
	proposal *Proposal
	// contents holds the digest of each App that builds.
	contents map[string]string
	// offline holds the digest of what each chart renders to with no cluster, apart from crds/, which charts may share.
	offline map[string]string
	owners  map[object.Identity]string
	// unbuilt holds each App that does not build.
	unbuilt map[string]Build
}

func claimsOf(p *Proposal, salt state.Salt) *claims {
	c := &claims{proposal: p, contents: map[string]string{}, offline: map[string]string{}, owners: make(map[object.Identity]string, len(p.Objects)), unbuilt: map[string]Build{}}
	add := func(app string, built Build) {
		if built.Failure != "" {
			c.unbuilt[app] = built
			return
		}
		c.contents[app] = built.content(salt)
		if built.Chart != nil {
			c.offline[app] = salt.Digest(slices.DeleteFunc(slices.Clone(built.Objects), func(o object.Object) bool { return slices.Contains(built.Chart.CRDs, o.Identity()) }))
		}
		for _, o := range built.Objects {
			if built.Chart == nil || !built.Chart.IsHook(o) {
				c.owners[o.Identity()] = app
			}
		}
	}
	add("", p.Build)
	for _, app := range p.Apps {
		add(app.Name, app.Build)
	}
	return c
}

// wantedElsewhere is true of an object that another App states, or may state once it builds.
// It stays where it is until that App takes it, so that a move deletes nothing.
func (c *claims) wantedElsewhere(o object.Object) bool {
	if c == nil || o.Generated {
		return false
	}
	if owner, stated := c.owners[o.Identity()]; stated {
		return owner != o.App
	}
	for app, built := range c.unbuilt {
		var settings fleet.AppSettings
		if proposed := c.proposal.app(app); proposed != nil {
			settings = proposed.Settings
		}
		if app != o.App && built.mayState(o.Ref(), settings) {
			return true
		}
	}
	return false
}

// mayState guesses whether a build that has failed is meant to have an object.
func (b Build) mayState(o object.Ref, settings fleet.AppSettings) bool {
	named := b.Mentions != nil && b.Mentions(o.Name)
	if o.IsRBAC() {
		// Neither an outage, nor a tenant that names it, may keep a revoked right alive.
		return named && settings.ServiceAccount == (fleet.Account{})
	}
	elsewhere := settings.Namespace != "" && o.Namespace != "" && o.Namespace != settings.Namespace
	return named || b.LacksSource && (!elsewhere || o.HoldsData())
}

func (c *claims) doesNotBuild(app string) bool {
	if c == nil || app == "" {
		return false
	}
	_, unbuilt := c.unbuilt[app]
	return unbuilt
}

// replace returns a cluster's objects once some Apps have new ones.
func (c *claims) replace(inv object.Inventory, contents map[string][]object.Object) []object.Object {
	objects, stated := make([]object.Object, 0, len(inv.Entries)), make(map[object.Identity]bool, len(inv.Entries))
	for _, entry := range inv.Entries {
		// A namespace that an App declares is generated bare once that App does not build, and would lose its labels.
		if c.doesNotBuild(entry.App) && entry.Ref().Is("", "Namespace") && links.IsBareNamespace(contents[""], entry.Name) {
			objects, stated[entry.Identity()] = append(objects, entry.Object), true
		}
	}
	// An object that two contents have goes to the same App every time.
	for _, app := range slices.Sorted(maps.Keys(contents)) {
		for _, o := range contents[app] {
			if id := o.Identity(); !stated[id] {
				objects, stated[id] = append(objects, o), true
			}
		}
	}
	for _, entry := range inv.Entries {
		if _, replaced := contents[entry.App]; !stated[entry.Identity()] && (!replaced || c.wantedElsewhere(entry.Object)) {
			objects = append(objects, entry.Object)
		}
	}
	return objects
}

// rehash clears the applied hashes that no longer compare, because an object's
// App has other ignore rules than before, or the object has another App.
// RBAC that moves to a tenant loses its hash too, so that a write shows whether the account may grant it.
func rehash(before, after object.Inventory, was, is map[string]apply.App) object.Inventory {
	if !anyParticular(was) && !anyParticular(is) {
		return after
	}
	owners := make(map[object.Identity]string, len(before.Entries))
	for _, entry := range before.Entries {
		owners[entry.Identity()] = entry.App
	}
	type move struct{ from, to string }
	moves := map[move][]object.Entry{}
	for _, entry := range after.Entries {
		if from, existed := owners[entry.Identity()]; existed {
			moves[move{from, entry.App}] = append(moves[move{from, entry.App}], entry)
		}
	}
	hashes := object.Hashes{}
	for m, entries := range moves {
		if old, now := was[m.from].Drift.Ignore, is[m.to].Drift.Ignore; !sameRules(old, now) {
			maps.Copy(hashes, apply.ClearHashes(entries, old, now))
		}
		if account := is[m.to].Account; m.from == m.to || account == (fleet.Account{}) || account == was[m.from].Account {
			continue
		}
		for _, entry := range entries {
			if entry.Ref().IsRBAC() {
				hashes[entry.Identity()] = 0
			}
		}
	}
	return after.WithHashes(hashes)
}

// anyParticular is true if some App has ignore rules or an account.
func anyParticular(apps map[string]apply.App) bool {
	for _, app := range apps {
		if len(app.Drift.Ignore) > 0 || app.Account != (fleet.Account{}) {
			return true
		}
	}
	return false
}

func sameRules(a, b []fleet.IgnoreRule) bool { return len(a)+len(b) == 0 || reflect.DeepEqual(a, b) }
