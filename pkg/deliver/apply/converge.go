package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Action is what happened to an object.
type Action string

// The actions.
const (
	Created  Action = "created"
	Updated  Action = "updated"
	Deleted  Action = "deleted"
	Drifted  Action = "drifted"
	Repaired Action = "repaired"
	// Confirmed is a write that changed nothing but the object's applied hash.
	Confirmed Action = "confirmed"
)

// Change is one thing that a pass did or found.
type Change struct {
	object.Ref
	App    string
	Action Action
	// Detail says how an object drifted.
	Detail string
}

// Result is what a pass did.
type Result struct {
	Changes []Change
	// Hashes has the applied hashes that have changed, apart from those that Checkpoint has stored.
	Hashes object.Hashes
}

// Converge makes one pass: it writes what differs, in order, and leaves what
// failed for a later pass. Its cost follows what has changed since the last.
func (a *Applier) Converge(ctx context.Context) Result {
	a.openAll(ctx)
	a.holdLaterSteps()
	a.owesPass = false
	p := pass{Applier: a, total: a.countNew(), released: map[*tracked]bool{}, awaited: map[*kind]bool{}}
	for _, k := range a.order {
		// Exclave's admission comes before the workloads that it steers; the user's own webhooks come last.
		if strings.HasPrefix(k.gvk.Kind, "Mutating") && k.watch != nil && k.watch.ready(ctx) == nil {
			p.converge(ctx, k, func(t *tracked) bool { return t.Generated })
		}
	}
	p.round(ctx)
	for p.releaseSteps() && ctx.Err() == nil {
		a.openAll(ctx)
		p.round(ctx)
	}
	p.deleteSpentHelmHooks(ctx)
	a.diagnose(ctx)
	return Result{Changes: append(p.changes, a.pruneAgain(ctx)...), Hashes: a.newHashes.take()}
}

// countNew counts the objects that a pass may write for the first time.
func (a *Applier) countNew() (total int) {
	for _, k := range a.order {
		if k.watch == nil {
			total += len(k.objects)
			continue
		}
		for t := range k.unsettled {
			if t.AppliedHash == 0 && t.skip == notSkipped && !t.app.Paused {
				total++
			}
		}
	}
	return total
}

// openAll starts the lists side by side, before any is waited for.
func (a *Applier) openAll(ctx context.Context) {
	for _, k := range a.order {
		a.review(k)
		// A kind that went with its definition has nothing left to prune.
		extinct := len(k.objects) == 0 && errors.Is(k.retry.err, kube.ErrNotServed)
		if k.watch == nil && !extinct && k.retry.due() && ctx.Err() == nil {
			if err := a.open(ctx, k); err != nil && ctx.Err() == nil {
				k.retry.fail(err)
			}
		}
	}
}

// review closes a watch that has failed or never answers, so that it is opened again.
func (a *Applier) review(k *kind) {
	if k.watch == nil {
		return
	}
	err := k.watch.failure()
	if !k.watch.hasAnswered() && time.Since(k.watch.opened) > listRestart {
		err = errNotListed
	}
	if err == nil {
		if k.watch.hasAnswered() {
			k.retry.err = nil
		}
		return
	}
	k.retry.fail(err)
	k.watch.stop()
	k.watch = nil
	for _, t := range k.objects {
		t.setHealth(health{})
	}
	a.client.Forget(k.gvk.Group)
}

// awaitDefinition gives the server a moment to serve a kind that this pass has defined.
func (a *Applier) awaitDefinition(ctx context.Context, k *kind) {
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 15*time.Second, true, func(ctx context.Context) (bool, error) {
		return !errors.Is(a.open(ctx, k), kube.ErrNotServed), nil
	})
}

type pass struct {
	*Applier
	changes []Change
	// released is the objects of later steps that this pass has let go.
	released map[*tracked]bool
	// awaited is the kinds for whose definitions it has waited.
	awaited map[*kind]bool
	done    atomic.Int64
	total   int
}

// round goes through the kinds once, with the objects of all Apps side by side.
func (p *pass) round(ctx context.Context) {
	for _, k := range p.order {
		if k.watch == nil && !p.awaited[k] && p.defined(k) {
			p.awaited[k] = true
			p.awaitDefinition(ctx, k)
		}
		if k.watch != nil && k.watch.ready(ctx) == nil {
			p.converge(ctx, k, func(*tracked) bool { return true })
			k.assessed = true
		}
	}
}

// defined is true when this pass has written the definition of a kind of which it has objects to write.
func (p *pass) defined(k *kind) bool {
	return slices.ContainsFunc(k.objects, func(t *tracked) bool { return !t.held && !t.app.Paused }) &&
		slices.ContainsFunc(p.changes, func(c Change) bool { return c.IsCRD() && strings.HasSuffix(c.Name, "."+k.gvk.Group) })
}

func (p *pass) converge(ctx context.Context, k *kind, chosen func(*tracked) bool) {
	for name := range k.watch.takeChanged() {
		last := k.watch.takeGone(name)
		if t := k.byName[name]; t != nil {
			k.unsettled[t] = true
			t.last = cmp.Or(last, t.last)
		}
	}
	objects := slices.DeleteFunc(slices.Collect(maps.Keys(k.unsettled)), func(t *tracked) bool { return !chosen(t) })
	p.checkAccess(ctx, objects)
	var due []*tracked
	for _, t := range objects {
		if p.assess(t, k.watch.get(t.name)) {
			due = append(due, t)
		}
	}
	slices.SortFunc(due, func(a, b *tracked) int { return strings.Compare(a.name.String(), b.name.String()) })
	p.each(due, func(t *tracked) []Change { return p.sync(ctx, t) })
	p.finishRuns(ctx, due)

	// A run may have ended meanwhile. The pass that reports so may be the last, so it acts on that too.
	var spent []*tracked
	for _, t := range objects {
		live := k.watch.get(t.name)
		p.noteOutcome(t, live)
		if t.awaitsDeletion(live) {
			spent = append(spent, t)
		} else {
			p.settle(ctx, t, live)
		}
	}
	p.finishRuns(ctx, slices.Clone(spent))
	for _, t := range spent {
		p.settle(ctx, t, k.watch.get(t.name))
	}
}

// settle notes an object's health, and lets later passes skip it if nothing is left to do.
func (p *pass) settle(ctx context.Context, t *tracked, live *liveObject) {
	h, certain := p.claimHealth(ctx, t.app, t.healthAs(live))
	t.setHealth(h)
	if certain && !t.unwritten() && t.skip.describe() == "" && t.retry.err == nil && t.drift == "" && !t.conflict.contested() {
		delete(t.kind.unsettled, t)
	}
}

// each acts on objects side by side, and keeps their changes in order.
func (p *pass) each(objects []*tracked, act func(*tracked) []Change) {
	changes := make([][]Change, len(objects))
	p.options.Share.each(len(objects), func(i int) { changes[i] = act(objects[i]) })
	p.changes = append(p.changes, slices.Concat(changes...)...)
}

// checkpoint stores the applied hashes that have changed.
func (p *pass) checkpoint(ctx context.Context) error {
	if p.options.Checkpoint == nil {
		return nil
	}
	return p.newHashes.handTo(func(hashes object.Hashes) error { return p.options.Checkpoint(ctx, hashes) })
}

// finishRuns stores what has become of runs, and only then lets the evidence
// go: it gives each new Job its TTL, and deletes the hooks that ask for that.
func (p *pass) finishRuns(ctx context.Context, due []*tracked) {
	runs := slices.DeleteFunc(due, func(t *tracked) bool {
		return t.AppliedHash != object.RunCreated && !t.hookIsSpent(t.kind.watch.get(t.name)) || t.retry.err != nil && !t.retry.due()
	})
	if len(runs) == 0 {
		return
	}
	err := p.checkpoint(ctx)
	p.each(runs, func(t *tracked) []Change {
		switch live, ended := t.kind.watch.get(t.name), t.AppliedHash.Ended(); {
		case ended && err != nil:
			t.retry.fail(waiting(fmt.Sprint("it is deleted once the state says how it ended: ", err)))
		case ended && t.hookIsSpent(live):
			return p.deleteHook(ctx, t, live)
		case ended:
		case err == nil && live != nil:
			return p.write(ctx, t, live)
		default:
			t.retry.fail(waiting(fmt.Sprint("it gets its TTL once the state says that it was created: ", cmp.Or(err, errors.New("it is not to be seen")))))
		}
		return nil
	})
}
