package apply

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/cluster"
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
	// Confirmed is a write that changed nothing but the object's receipt.
	Confirmed Action = "confirmed"
)

// Change is one thing that a pass did or found.
type Change struct {
	Ref
	Action Action
	// Detail says how an object drifted.
	Detail string
}

// Converge makes one pass: it writes what differs, in order, and leaves what
// failed for a later pass. Its cost follows what has changed since the last.
func (a *Applier) Converge(ctx context.Context) []Change {
	a.openAll(ctx)
	pass := pass{Applier: a}
	for _, k := range a.order {
		for t := range k.unsettled {
			if t.Receipt == 0 {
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
	return append(pass.changes, a.pruneAgain(ctx)...)
}

// openAll starts the lists side by side, before any is waited for.
func (a *Applier) openAll(ctx context.Context) {
	for _, k := range a.order {
		if k.watch != nil && k.watch.failure() != nil {
			k.retry.fail(k.watch.failure())
			k.watch.stop()
			k.watch = nil
			a.client.Forget(k.gvk.Group)
		}
		// A kind that went with its definition has nothing left to prune.
		extinct := len(k.objects) == 0 && errors.Is(k.retry.err, cluster.ErrNotServed)
		if k.watch == nil && !extinct && k.retry.due() && ctx.Err() == nil {
			failures := k.retry.failures
			err := a.open(ctx, k)
			if k.retry.failures = failures; err != nil && ctx.Err() == nil {
				k.retry.fail(err)
			}
		}
	}
}

// awaitDefinition gives the server a moment to serve a kind that this pass has defined.
func (a *Applier) awaitDefinition(ctx context.Context, k *kind) {
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 15*time.Second, true, func(ctx context.Context) (bool, error) {
		return !errors.Is(a.open(ctx, k), cluster.ErrNotServed), nil
	})
}

type pass struct {
	*Applier
	changes []Change
	done    atomic.Int64
	total   int
}

func (p *pass) defined(k *kind) bool {
	return len(k.objects) > 0 && slices.ContainsFunc(p.changes, func(c Change) bool {
		return isDefinition(c.Ref) && strings.HasSuffix(c.Name, "."+k.gvk.Group)
	})
}

func (p *pass) converge(ctx context.Context, k *kind, chosen func(*tracked) bool) {
	changed := k.watch.takeChanged()
	k.watch.dropGone(changed)
	for name := range changed {
		if t := k.byName[name]; t != nil {
			k.unsettled[t] = true
		}
	}
	var due []*tracked
	for t := range k.unsettled {
		if chosen(t) && p.judge(t, k.watch.get(t.name)) {
			due = append(due, t)
		}
	}
	slices.SortFunc(due, func(a, b *tracked) int { return strings.Compare(a.name.String(), b.name.String()) })

	changes := make([]Change, len(due))
	var writers errgroup.Group
	writers.SetLimit(concurrency)
	for i, t := range due {
		writers.Go(func() error {
			changes[i] = p.write(ctx, k, t)
			return nil
		})
	}
	_ = writers.Wait()
	p.changes = append(p.changes, slices.DeleteFunc(changes, func(c Change) bool { return c.Action == "" })...)

	for t := range k.unsettled {
		k.ailments.assess(t, k.watch.get(t.name))
		if chosen(t) && t.Receipt != 0 && t.retry.err == nil && t.drift == "" && !t.fight.contested() {
			delete(k.unsettled, t)
		}
	}
}

// judge notes any drift, and reports whether the object should be written now.
func (p *pass) judge(t *tracked, live *sighting) bool {
	if t.Receipt == 0 {
		t.drift = ""
		return t.retry.due()
	}
	was := t.drift
	if t.drift = driftOf(t.Entry, live); t.drift == "" {
		t.retry = retry{}
		return false
	}
	if was == "" {
		p.changes = append(p.changes, Change{RefOf(t.Object), Drifted, t.drift})
	}
	return p.options.Drift.Mode != fleet.DriftReport && t.retry.due() && t.fight.due()
}

// driftOf says how an object differs from what was written, or nothing.
func driftOf(entry *Entry, live *sighting) string {
	by := ""
	if live != nil && live.lastWriter != "" {
		by = " by " + live.lastWriter
	}
	switch {
	case live == nil:
		return "deleted, or its label removed"
	case live.fingerprint != entry.Receipt:
		return "changed" + by
	case live.handAdded && !isShared(entry.Object):
		return "added to" + by
	}
	return ""
}

func (p *pass) write(ctx context.Context, k *kind, t *tracked) Change {
	before := k.watch.get(t.name)
	after, created, err := write{p.client, k.watch.resource, p.ignore, t.Object}.run(ctx, before)
	if p.options.Progress != nil && t.Receipt == 0 {
		p.options.Progress(int(p.done.Add(1)), p.total)
	}
	if err != nil {
		if ctx.Err() == nil {
			t.retry.fail(err)
		}
		return Change{}
	}
	change := Change{Ref: RefOf(t.Object), Action: Updated}
	switch {
	case before != nil && before.resourceVersion == after.resourceVersion:
		change.Action = Confirmed
	case t.drift != "":
		change.Action, change.Detail = Repaired, t.drift
	case created:
		change.Action = Created
	}
	if t.drift != "" {
		t.fight.round(before)
	}
	k.watch.record(after)
	t.Receipt, t.drift, t.retry = after.fingerprint, "", retry{}
	return change
}
