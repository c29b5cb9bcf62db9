// Package apply makes one cluster hold a list of objects. It compares what the
// server returned from each write with what its watches show, so an unchanged
// object costs no request and a changed one costs one write. It deletes only
// what an inventory lists and Exclave still manages.
package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/fluxcd/pkg/ssa"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

const (
	// concurrency keeps an API server busy, and well inside its fairness limits.
	concurrency = 16
	// firstListWait is how long the kinds that follow one wait for its first list.
	firstListWait = 10 * time.Second
	// listTimeout is when a list that has not come is a failure, and listRestart when it is asked for again.
	listTimeout = 35 * time.Second
	listRestart = 2 * time.Minute
)

// Options configure an Applier.
type Options struct {
	Fleet string
	// Rules is required.
	Rules Rules
	// Follow keeps watching after the first list, to see drift and health.
	Follow bool
	// Progress, if set, is told of each write of a pass. It is called concurrently.
	Progress func(done, total int)
	// Checkpoint, if set, stores the applied hashes that have changed. A Job gets its TTL only after that.
	Checkpoint func(context.Context, object.Hashes) error
}

// Applier keeps one cluster. One goroutine at a time may call its methods.
type Applier struct {
	client  *kube.Client
	options Options
	ignore  ignoreRules
	apps    map[string]App

	lifetime context.Context
	end      context.CancelFunc
	watchers sync.WaitGroup
	changed  chan struct{}

	kinds map[schema.GroupVersionKind]*kind
	// order is the order of writing.
	order []*kind
	// pruned is the inventory's Pruned, and what this applier has pruned since.
	pruned map[object.Ref]object.Pruned
	// pruning is what has been found out about the leftovers of the inventory.
	pruning   pruningCache
	diagnosis diagnosis
	classes   map[string]storageClass
}

// kind is the wanted objects of one API version and kind.
type kind struct {
	gvk     schema.GroupVersionKind
	objects []*tracked
	// leaving is true when the kind has leftovers.
	leaving bool
	// watch is nil until the kind is resolved. Until then, retry says why.
	watch     *watch
	retry     retry
	discovery *discovery
	// byName and unsettled are filled once the kind's scope is known.
	byName map[types.NamespacedName]*tracked
	// unsettled is all that a pass has to look at.
	unsettled map[*tracked]bool
	unhealthy unhealthySet
}

// tracked is a wanted object, and its state.
type tracked struct {
	object.Entry
	name     types.NamespacedName
	retry    retry
	conflict conflictBackoff
	// drift is empty when all is well.
	drift string
	// verified is what a dry run made of a difference that is only reported.
	verified verifiedDrift
	skip     skipReason
	// last is how the watch saw the object go.
	last *liveObject
}

// unwritten is true while Git's text of the object has yet to reach the cluster.
func (t *tracked) unwritten() bool {
	return (t.AppliedHash == 0 || t.AppliedHash == object.RunCreated) && t.skip == notSkipped
}

// New makes an applier that lives until ctx ends or Close is called.
func New(ctx context.Context, client *kube.Client, options Options) *Applier {
	ctx, end := context.WithCancel(ctx)
	return &Applier{
		client: client, options: options,
		lifetime: ctx, end: end, changed: make(chan struct{}, 1), pruned: map[object.Ref]object.Pruned{},
	}
}

// Close ends the watches.
func (a *Applier) Close() {
	a.end()
	a.watchers.Wait()
}

// Changed signals that a watch saw something, so Converge may have work.
func (a *Applier) Changed() <-chan struct{} { return a.changed }

// Want sets what the cluster should hold. inv must have the hashes that Converge has returned.
func (a *Applier) Want(inv object.Inventory, apps map[string]App) {
	a.apps, a.ignore = apps, compileIgnore(apps[""].Drift.Ignore)
	previous := a.kinds
	a.kinds, a.order = map[schema.GroupVersionKind]*kind{}, nil
	kindOf := func(ref object.Ref) *kind {
		gvk := ref.GVK()
		if a.kinds[gvk] == nil {
			a.kinds[gvk] = &kind{gvk: gvk}
			a.order = append(a.order, a.kinds[gvk])
		}
		return a.kinds[gvk]
	}
	for i := range inv.Entries {
		k := kindOf(inv.Entries[i].Object.Ref())
		k.objects = append(k.objects, &tracked{Entry: inv.Entries[i]})
	}
	for _, leftover := range inv.Leftovers {
		kindOf(leftover.Ref).leaving = true
	}
	a.pruning, a.classes = newPruningCache(), map[string]storageClass{}
	clear(a.pruned)
	for _, pruned := range inv.Pruned {
		kindOf(pruned.Ref)
		a.pruned[pruned.Ref] = pruned
	}
	slices.SortFunc(a.order, func(x, y *kind) int { return compareKinds(x.gvk, y.gvk) })

	for gvk, old := range previous {
		switch k := a.kinds[gvk]; {
		case old.watch == nil && k != nil && errors.Is(old.retry.err, errNotListed):
			k.retry, k.discovery = old.retry, old.discovery
		case old.watch == nil:
		case k == nil || old.watch.failure() != nil:
			old.watch.stop()
			a.client.Forget(gvk.Group)
		default:
			k.retry = old.retry
			k.attach(old.watch, old.byName)
		}
	}
}

// compareKinds is Flux's order, but admission policies come before the bindings whose rights they may limit.
func compareKinds(a, b schema.GroupVersionKind) int {
	rank := func(gvk schema.GroupVersionKind) int {
		switch gvk.Kind {
		case "CustomResourceDefinition", "Namespace":
			return 0
		case "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding":
			return 1
		}
		return 2
	}
	switch {
	case rank(a) != rank(b):
		return rank(a) - rank(b)
	case a.GroupKind() == b.GroupKind():
		return cmp.Compare(a.Version, b.Version)
	case ssa.IsLessThan(a.GroupKind(), b.GroupKind()):
		return -1
	}
	return 1
}

// attach gives the kind its watch. Objects keep their conflict backoff, so
// that a commit does not reset it.
func (k *kind) attach(w *watch, before map[types.NamespacedName]*tracked) {
	k.watch, k.unhealthy = w, unhealthySet{}
	k.byName = make(map[types.NamespacedName]*tracked, len(k.objects))
	k.unsettled = make(map[*tracked]bool, len(k.objects))
	for _, t := range k.objects {
		t.name = w.locate(t.Object.Ref())
		if old := before[t.name]; old != nil {
			t.conflict, t.drift = old.conflict, old.drift
			if old.AppliedHash == t.AppliedHash {
				t.last, t.verified = old.last, old.verified
			}
		}
		k.byName[t.name], k.unsettled[t] = t, true
	}
	w.forgetUnlabeled(func(name types.NamespacedName) bool { return k.byName[name] == nil })
}

func (w *watch) locate(ref object.Ref) types.NamespacedName {
	return types.NamespacedName{Namespace: w.resource.Namespace(ref.Namespace), Name: ref.Name}
}

// open resolves a kind and starts its watch.
func (a *Applier) open(ctx context.Context, k *kind) error {
	resource, err := a.resolve(ctx, k)
	if err != nil {
		return err
	}
	lifetime, stop := context.WithCancel(a.lifetime)
	w := &watch{
		resource: resource, fields: a.fieldRules(k), lifetime: lifetime, stop: stop, notify: a.signal,
		opened: time.Now(), awaitedUntil: k.awaitedUntil(), answered: make(chan struct{}),
		seen: map[types.NamespacedName]*liveObject{}, unlabeled: map[types.NamespacedName]*unlabeled{},
	}
	if !a.options.Follow && !k.leaving {
		w.notify = func() { stop(); a.signal() }
	}
	selection := kube.Selection{Resource: resource.GroupVersionResource, Labels: contract.FleetLabel + "=" + a.options.Fleet}
	a.watchers.Go(func() { a.client.Follow(lifetime, selection, w, w.fail) })
	k.attach(w, nil)
	return nil
}

func (a *Applier) fieldRules(k *kind) fieldRules {
	return fieldRules{ignore: a.ignore, shared: a.options.Rules.SharedFields(k.gvk.GroupKind())}
}

func (a *Applier) signal() {
	select {
	case a.changed <- struct{}{}:
	default:
	}
}
