package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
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
	pass := pass{Applier: a}
	for _, k := range a.order {
		for t := range k.unsettled {
			if t.AppliedHash == 0 && t.skip == notSkipped {
				pass.total++
			}
		}
		if k.watch == nil {
			pass.total += len(k.objects)
		}
	}
	for _, k := range a.order {
		// Exclave's admission comes before the workloads that it steers; the user's own webhooks come last.
		if strings.HasPrefix(k.gvk.Kind, "Mutating") && k.watch != nil && k.watch.ready(ctx) == nil {
			pass.converge(ctx, k, func(t *tracked) bool { return t.Generated })
		}
	}
	for _, k := range a.order {
		if k.watch == nil && pass.defined(k) {
			a.awaitDefinition(ctx, k)
		}
		if k.watch != nil && k.watch.ready(ctx) == nil {
			pass.converge(ctx, k, func(*tracked) bool { return true })
		}
	}
	a.diagnose(ctx)
	return Result{Changes: append(pass.changes, a.pruneAgain(ctx)...), Hashes: pass.newHashes.hashes}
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
	changes   []Change
	newHashes newHashes
	done      atomic.Int64
	total     int
}

func (p *pass) defined(k *kind) bool {
	return len(k.objects) > 0 && slices.ContainsFunc(p.changes, func(c Change) bool {
		return c.Ref.IsCRD() && strings.HasSuffix(c.Name, "."+k.gvk.Group)
	})
}

func (p *pass) converge(ctx context.Context, k *kind, chosen func(*tracked) bool) {
	for name := range k.watch.takeChanged() {
		last := k.watch.takeGone(name)
		if t := k.byName[name]; t != nil {
			k.unsettled[t] = true
			t.last = cmp.Or(last, t.last)
		}
	}
	var due []*tracked
	for t := range k.unsettled {
		if chosen(t) && p.assess(t, k.watch.get(t.name)) {
			due = append(due, t)
		}
	}
	slices.SortFunc(due, func(a, b *tracked) int { return strings.Compare(a.name.String(), b.name.String()) })
	p.each(due, func(t *tracked) []Change { return p.sync(ctx, k, t) })
	p.finishRuns(ctx, k, due)

	for t := range k.unsettled {
		h, certain := t.health(k.watch.get(t.name)), true
		if h.unusedClass != "" {
			// A claim that waits for its first pod is as it should be. A pod that cannot get it says so itself.
			class := p.classOf(ctx, h.unusedClass)
			certain = class.found
			if class.waitsForPod {
				h = health{}
			}
		}
		k.unhealthy.note(t, h)
		if chosen(t) && certain && !t.unwritten() && t.skip.describe() == "" && t.retry.err == nil && t.drift == "" && !t.conflict.contested() {
			delete(k.unsettled, t)
		}
	}
}

// each acts on objects side by side, and keeps their changes in order.
func (p *pass) each(objects []*tracked, act func(*tracked) []Change) {
	changes := make([][]Change, len(objects))
	var actors errgroup.Group
	actors.SetLimit(concurrency)
	for i, t := range objects {
		actors.Go(func() error {
			changes[i] = act(t)
			return nil
		})
	}
	_ = actors.Wait()
	p.changes = append(p.changes, slices.Concat(changes...)...)
}

// finishRuns stores that runs were created, and only then gives each Job its TTL.
func (p *pass) finishRuns(ctx context.Context, k *kind, due []*tracked) {
	created := slices.DeleteFunc(due, func(t *tracked) bool {
		return t.AppliedHash != object.RunCreated || t.retry.err != nil && !t.retry.due()
	})
	if len(created) == 0 {
		return
	}
	var err error
	if p.options.Checkpoint != nil {
		err = p.newHashes.handTo(func(hashes object.Hashes) error { return p.options.Checkpoint(ctx, hashes) })
	}
	p.each(created, func(t *tracked) []Change {
		if live := k.watch.get(t.name); err == nil && live != nil {
			return p.write(ctx, k, t, live)
		}
		t.retry.fail(waiting(fmt.Sprint("it gets its TTL once the state says that it was created: ", cmp.Or(err, errors.New("it is not to be seen")))))
		return nil
	})
}
