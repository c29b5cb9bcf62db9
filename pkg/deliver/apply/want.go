package apply

import (
	"bytes"
	"errors"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/object/marks"
)

// Want sets what the cluster should hold, and how each App is kept. inv must have the hashes that
// Converge has returned. apps must have "", and every App that has entries or leftovers.
func (a *Applier) Want(inv object.Inventory, apps map[string]App) {
	a.setApps(apps)
	previous, unreturned := a.kinds, a.newHashes.take()
	a.setKinds(inv)
	a.pruning, a.classes = newPruningCache(), map[classKey]storageClass{}
	for gvk, old := range previous {
		k := a.kinds[gvk]
		var stale []*tracked
		if k != nil {
			stale = a.inherit(k, old, unreturned)
		}
		switch {
		case old.watch == nil && k != nil && errors.Is(old.retry.err, errNotListed):
			k.retry, k.discovery = old.retry, old.discovery
		case old.watch == nil:
		case k == nil || old.watch.failure() != nil:
			old.watch.stop()
			a.client.Forget(gvk.Group)
		case !old.watch.follows && a.mustFollow(k), slices.ContainsFunc(stale, old.watch.shows):
			// A watch keeps only what it made of each object, so the kind has to be listed again.
			old.watch.stop()
		default:
			k.retry = old.retry
			k.attach(old.watch)
		}
	}
}

func (a *Applier) setKinds(inv object.Inventory) {
	a.kinds, a.order = map[schema.GroupVersionKind]*kind{}, nil
	kindOf := func(ref object.Ref) *kind {
		gvk := ref.GVK()
		if a.kinds[gvk] == nil {
			a.kinds[gvk] = &kind{gvk: gvk}
			a.order = append(a.order, a.kinds[gvk])
		}
		return a.kinds[gvk]
	}
	manifests := map[*appState][]*tracked{}
	for _, entry := range inv.Entries {
		t := &tracked{Entry: entry, app: a.app(entry.App), kind: kindOf(entry.Ref())}
		t.kind.objects = append(t.kind.objects, t)
		if !t.app.hasAccount() {
			t.access = accessGranted
		}
		if !t.Generated {
			t.order = marks.OrderOf(t.JSON)
			t.step = stepOf(t.Ref(), t.order)
			manifests[t.app] = append(manifests[t.app], t)
		}
	}
	for app, objects := range manifests {
		app.setOrder(objects)
	}
	for _, leftover := range inv.Leftovers {
		kindOf(leftover.Ref).leaving = true
		a.app(leftover.App).awaitsPruning = true
	}
	clear(a.pruned)
	for _, pruned := range inv.Pruned {
		kindOf(pruned.Ref)
		a.pruned[pruned.Ref] = pruned
	}
	slices.SortFunc(a.order, func(x, y *kind) int { return compareKinds(x.gvk, y.gvk) })
}

// inherit gives a kind's objects what is known of them, so that a commit resets no conflict backoff and repeats no
// request. It returns those of which the watch has a stale view: one made under other rules, or for another account.
func (a *Applier) inherit(k, previous *kind, unreturned object.Hashes) (stale []*tracked) {
	before := make(map[object.Identity]*tracked, len(previous.objects))
	for _, old := range previous.objects {
		before[old.Identity()] = old
	}
	kind := k.gvk.GroupKind()
	for _, t := range k.objects {
		old := before[t.Identity()]
		if old == nil {
			if len(t.app.ignore) > 0 || t.app.checks[kind] != nil {
				stale = append(stale, t)
			}
			continue
		}
		if hash, pending := unreturned[t.Identity()]; pending && bytes.Equal(old.JSON, t.JSON) {
			a.newHashes.set(t, hash)
		}
		ignoresSame := reflect.DeepEqual(old.app.Drift.Ignore, t.app.Drift.Ignore) || ignoreAlike(t.Object, old.app.ignore, t.app.ignore)
		if !ignoresSame && old.AppliedHash == t.AppliedHash {
			a.newHashes.set(t, clearedHash(t.Entry))
		}
		sameAccount := old.app.Account == t.app.Account
		if !ignoresSame || old.app.checks[kind] != t.app.checks[kind] || !sameAccount && previous.watch != nil && previous.watch.followsUnlabeled(old.name) {
			stale = append(stale, t)
		}
		if !sameAccount {
			continue
		}
		t.conflict, t.drift, t.access = old.conflict, old.drift, old.access
		if old.AppliedHash == t.AppliedHash {
			t.last, t.verified = old.last, old.verified
		}
	}
	return stale
}
