package apply

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// verifiedDrift is whether one version of an object really differs from Git.
type verifiedDrift struct {
	resourceVersion string
	differs         bool
}

// assess notes what the watch shows of an object, and reports whether it calls for requests now.
func (p *pass) assess(t *tracked, live *liveObject) bool {
	t.skip = skipReasonFor(t.Object, live)
	isRun := t.Object.RunsOnce()
	if isRun && live != nil && live.outcome != 0 && t.AppliedHash != 0 && t.AppliedHash != object.RunCreated && t.AppliedHash != live.outcome {
		p.newHashes.set(t, live.outcome)
		p.changes = append(p.changes, Change{Ref: t.Object.Ref(), App: t.App, Action: Confirmed})
	}
	switch {
	case t.skip != notSkipped, t.AppliedHash.Ended():
		t.drift, t.retry = "", retry{}
		return false
	case t.unwritten():
		t.drift = ""
		return t.retry.due()
	case isRun && live == nil:
		return t.retry.due() && t.conflict.due()
	}
	drift, reports := driftOf(&t.Entry, live), p.apps[t.App].Drift.Mode == fleet.DriftReport
	if reports && drift != "" && live != nil {
		// An edit takes its field from Exclave for good, so only a dry run can tell that it was undone.
		if t.verified.resourceVersion != live.resourceVersion {
			return t.retry.due()
		}
		if !t.verified.differs {
			drift = ""
		}
	}
	p.changes = append(p.changes, t.noteDrift(drift)...)
	if drift == "" {
		t.retry = retry{}
	}
	return drift != "" && !reports && t.retry.due() && t.conflict.due()
}

// noteDrift returns the change to announce, if the drift is new.
func (t *tracked) noteDrift(drift string) []Change {
	was := t.drift
	t.drift = drift
	if was != "" || drift == "" {
		return nil
	}
	return []Change{{Ref: t.Object.Ref(), App: t.App, Action: Drifted, Detail: drift}}
}

// driftOf says how an object differs from what was written, or nothing.
func driftOf(entry *object.Entry, live *liveObject) string {
	by := ""
	if live != nil && live.lastWriter != "" {
		by = " by " + live.lastWriter
	}
	switch {
	case live == nil:
		return "deleted, or its label removed"
	case live.fingerprint != entry.AppliedHash:
		return "changed" + by
	case live.handAdded && !isShared(entry.Object):
		return "added to" + by
	}
	return ""
}

// sync makes the requests that assess called for.
func (p *pass) sync(ctx context.Context, k *kind, t *tracked) []Change {
	live := k.watch.get(t.name)
	reports := p.apps[t.App].Drift.Mode == fleet.DriftReport
	switch {
	case t.AppliedHash == 0:
		return p.write(ctx, k, t, live)
	case live == nil && t.Object.RunsOnce():
		return p.conclude(ctx, k, t)
	case t.AppliedHash == object.RunCreated, reports && live == nil:
		return nil
	case reports:
		return p.verify(ctx, k, t, live)
	}
	return p.write(ctx, k, t, live)
}

func (a *Applier) writer(k *kind, t *tracked) write {
	return write{client: a.client, resource: k.watch.resource, rules: a.options.Rules, fields: k.watch.fields, object: t.Object, repair: t.AppliedHash != 0}
}

// failed reports whether there is an error, and schedules a retry unless the pass was cut short.
func (t *tracked) failed(ctx context.Context, err error) bool {
	if err != nil && ctx.Err() == nil {
		t.retry.fail(err)
	}
	return err != nil
}

// conclude records how a run ended that has gone. It is never made again.
func (p *pass) conclude(ctx context.Context, k *kind, t *tracked) []Change {
	outcome, unlabeled, err := p.writer(k, t).outcome(ctx, t.last)
	if t.failed(ctx, err) {
		return nil
	}
	if unlabeled == nil {
		p.newHashes.set(t, outcome)
		t.drift, t.retry = "", retry{}
		return []Change{{Ref: t.Object.Ref(), App: t.App, Action: Confirmed}}
	}
	p.followUnlabeled(k.watch, unlabeled)
	// The next pass sees it, as drift.
	p.signal()
	return nil
}

func (p *pass) verify(ctx context.Context, k *kind, t *tracked, live *liveObject) []Change {
	difference, err := p.writer(k, t).preview(ctx)
	if t.failed(ctx, err) {
		return nil
	}
	t.verified, t.retry = verifiedDrift{live.resourceVersion, difference.differs()}, retry{}
	if !t.verified.differs {
		return t.noteDrift("")
	}
	return t.noteDrift(driftOf(&t.Entry, live))
}

func (p *pass) write(ctx context.Context, k *kind, t *tracked, before *liveObject) []Change {
	w, withheld := p.writer(k, t), false
	if t.AppliedHash == 0 {
		w.object, withheld = withoutTTL(t.Object)
	} else if t.Object.RunsOnce() {
		w.only = before.uid
	}
	var drifted *unstructured.Unstructured
	if t.drift != "" && t.conflict.nearLimit() {
		drifted, _ = w.get(ctx)
	}
	result, err := put(ctx, k, w, before)
	if p.options.Progress != nil && t.AppliedHash == 0 {
		p.options.Progress(int(p.done.Add(1)), p.total)
	}
	if t.failed(ctx, err) {
		return nil
	}
	if result.leftAlone {
		p.followUnlabeled(k.watch, result.after)
		t.skip, t.drift, t.retry = skipReasonFor(t.Object, result.after), "", retry{}
		return nil
	}
	change := Change{Ref: t.Object.Ref(), App: t.App, Action: Updated}
	switch {
	case t.AppliedHash == object.RunCreated, before != nil && before.resourceVersion == result.after.resourceVersion:
		change.Action = Confirmed
	case t.drift != "":
		change.Action, change.Detail = Repaired, t.drift
	case result.created:
		change.Action = Created
	}
	if t.drift != "" {
		t.conflict.countRepair(before, w.findConflict(ctx, drifted))
	}
	k.watch.record(result.after)
	k.watch.forgetUnlabeled(func(name types.NamespacedName) bool { return name == t.name })
	t.drift, t.retry, t.last = "", retry{}, nil
	hash := result.after.fingerprint
	if withheld {
		hash = object.RunCreated
	} else if t.Object.RunsOnce() {
		hash = cmp.Or(result.after.outcome, hash)
	}
	p.newHashes.set(t, hash)
	return []Change{change}
}

// put writes an object, and makes it again if the write had to delete it.
func put(ctx context.Context, k *kind, w write, before *liveObject) (written, error) {
	if before != nil {
		result, err := w.run(ctx, before)
		if err != nil || !result.replaced {
			return result, err
		}
		k.watch.record(result.after)
	}
	if err := w.awaitEarlierPods(ctx); err != nil {
		return written{}, err
	}
	result, err := w.run(ctx, nil)
	if result.replaced {
		return written{}, waiting("it was deleted, to be made again")
	}
	return result, err
}
