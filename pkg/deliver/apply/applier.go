// Package apply makes one cluster hold a list of objects. It compares what the
// server returned from each write with what its watches show, so an unchanged
// object costs no request and a changed one costs one write. It deletes only
// what an inventory lists and Exclave still manages.
package apply

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/object/marks"
)

const (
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
	// Share, if set, is that of the process's other appliers.
	Share *Share
	// Follow keeps watching after the first list, to see drift and health.
	Follow bool
	// Progress, if set, is told of each write of a pass. It is called concurrently.
	Progress func(done, total int)
	// Checkpoint, if set, stores the applied hashes that have changed. Only after that
	// does a Job get its TTL, or is a hook deleted.
	Checkpoint func(context.Context, object.Hashes) error
}

// Applier keeps one cluster. One goroutine at a time may call its methods.
type Applier struct {
	client  *kube.Client
	options Options

	lifetime context.Context
	end      context.CancelFunc
	watchers sync.WaitGroup
	changed  chan struct{}

	apps  map[string]*appState
	kinds map[schema.GroupVersionKind]*kind
	// order is the order of writing.
	order []*kind
	// pruned is the inventory's Pruned, and what this applier has pruned since.
	pruned map[object.Ref]object.Pruned
	// pruning is what has been found out about the leftovers of the inventory.
	pruning pruningCache
	classes map[classKey]storageClass
	// diagnosed counts the Apps whose pods were looked at in the interval that ends at nextDiagnosis.
	diagnosed     int
	nextDiagnosis time.Time
	newHashes     newHashes
	owesPass      bool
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
	// assessed is true once a pass has been through the objects, so that their health is known.
	assessed bool
}

// tracked is a wanted object, and its state.
type tracked struct {
	object.Entry
	app   *appState
	kind  *kind
	name  types.NamespacedName
	order marks.Order
	step  step
	// held is true while it waits for an earlier step, and waited if it still did after the last round.
	held, waited bool
	access       access
	health       health
	retry        retry
	conflict     conflictBackoff
	// drift is empty when all is well.
	drift string
	// verified is what a dry run made of a difference that is only reported.
	verified verifiedDrift
	skip     skipReason
	// last is how the watch saw the object go.
	last *liveObject
}

// unwritten is true while Git's text of the object has yet to reach the cluster, as far as its App may know.
func (t *tracked) unwritten() bool {
	return (t.AppliedHash == 0 || t.AppliedHash == object.RunCreated) && t.skip == notSkipped || t.access == accessAwaited
}

func (t *tracked) change(action Action, detail string) Change {
	return Change{Ref: t.Ref(), App: t.App, Action: action, Detail: detail}
}

func (t *tracked) finding(detail string) object.Finding {
	return object.Finding{Object: t.Ref().String(), Detail: detail}
}

// New makes an applier that lives until ctx ends or Close is called.
func New(ctx context.Context, client *kube.Client, options Options) *Applier {
	ctx, end := context.WithCancel(ctx)
	options.Share = cmp.Or(options.Share, &Share{})
	return &Applier{
		client: client, options: options, apps: map[string]*appState{},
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

// attach gives the kind its watch.
func (k *kind) attach(w *watch) {
	k.watch, k.assessed = w, false
	k.byName = make(map[types.NamespacedName]*tracked, len(k.objects))
	k.unsettled = make(map[*tracked]bool, len(k.objects))
	apps := make(map[types.NamespacedName]*appState, len(k.objects))
	for _, t := range k.objects {
		t.name = w.locate(t.Ref())
		k.byName[t.name], k.unsettled[t], apps[t.name] = t, true, t.app
	}
	w.setApps(apps)
	w.forgetUnlabeled(func(name types.NamespacedName) bool { return k.byName[name] == nil })
}

// isListed is true while the watch can be trusted.
func (k *kind) isListed() bool {
	return k.watch != nil && k.watch.hasAnswered() && k.watch.failure() == nil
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
		resource: resource, kind: k.gvk.GroupKind(), shared: a.options.Rules.SharedFields(k.gvk.GroupKind()),
		follows: a.mustFollow(k), lifetime: lifetime, stop: stop, notify: a.signal,
		opened: time.Now(), awaitedUntil: k.awaitedUntil(), answered: make(chan struct{}),
		seen: map[types.NamespacedName]*liveObject{}, unlabeled: map[types.NamespacedName]*unlabeled{},
	}
	if !w.follows {
		w.notify = func() { stop(); a.signal() }
	}
	k.attach(w)
	selection := kube.Selection{Resource: resource.GroupVersionResource, Labels: contract.FleetLabel + "=" + a.options.Fleet}
	a.watchers.Go(func() { a.client.Follow(lifetime, selection, w, w.fail) })
	return nil
}

// mustFollow is false when one list of a kind will do. Pruning and a later step both wait for what a watch shows.
func (a *Applier) mustFollow(k *kind) bool {
	return a.options.Follow || k.leaving || slices.ContainsFunc(k.objects, func(t *tracked) bool { return len(t.app.ordered) > 0 && !t.Generated })
}

func (a *Applier) signal() {
	select {
	case a.changed <- struct{}{}:
	default:
	}
}
