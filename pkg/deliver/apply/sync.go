package apply

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/object"
)

// verifiedDrift is whether one version of an object really differs from Git.
type verifiedDrift struct {
	resourceVersion string
	differs         bool
}

// assess notes what the watch shows of an object, and reports whether it calls for requests now.
func (p *pass) assess(t *tracked, live *liveObject) bool {
	if t.access == accessAwaited {
		t.skip, t.drift = notSkipped, ""
		return false
	}
	t.skip = skipReasonFor(t.Object, live)
	p.noteOutcome(t, live)
	switch {
	case t.awaitsDeletion(live):
		return t.retry.due()
	case t.skip != notSkipped, t.app.Paused, t.AppliedHash.Ended():
		t.drift, t.retry = "", retry{}
		return false
	case t.unwritten():
		t.drift = ""
		return !t.held && t.retry.due()
	case live == nil && t.RunsOnce():
		return t.retry.due() && t.conflict.due()
	case t.order.Hook:
		// A hook is outside drift.
		t.drift, t.retry = "", retry{}
		return false
	}
	drift, reports := driftOf(&t.Entry, live), t.app.reportsDrift()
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

// noteOutcome records how a run has ended, once it is written whole.
func (p *pass) noteOutcome(t *tracked, live *liveObject) {
	written := t.AppliedHash != 0 && t.AppliedHash != object.RunCreated && t.access != accessAwaited
	if written && live != nil && live.outcome != 0 && live.outcome != t.AppliedHash && t.RunsOnce() {
		p.newHashes.set(t, live.outcome)
		p.changes = append(p.changes, t.change(Confirmed, ""))
	}
}

// noteDrift returns the change to announce, if the drift is new.
func (t *tracked) noteDrift(drift string) []Change {
	was := t.drift
	t.drift = drift
	if was != "" || drift == "" {
		return nil
	}
	return []Change{t.change(Drifted, drift)}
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
func (p *pass) sync(ctx context.Context, t *tracked) []Change {
	live := t.kind.watch.get(t.name)
	reports := t.app.reportsDrift()
	switch {
	case t.AppliedHash == 0:
		return p.write(ctx, t, live)
	case t.AppliedHash.Ended():
		return nil
	case live == nil && t.RunsOnce():
		return p.conclude(ctx, t)
	case t.AppliedHash == object.RunCreated, reports && live == nil:
		return nil
	case reports:
		return p.verify(ctx, t, live)
	}
	return p.write(ctx, t, live)
}

func (a *Applier) writer(t *tracked) write {
	w, o := t.kind.watch, t.Object
	o.Hidden = t.AllHidden()
	return write{app: t.app, resource: w.resource, rules: a.options.Rules, fields: w.rulesOf(t.app), object: o, hook: t.order.Hook, startsAfresh: t.startsAfresh(), repair: t.AppliedHash != 0}
}

// failed reports whether there is an error, and schedules a retry unless the pass was cut short.
func (t *tracked) failed(ctx context.Context, err error) bool {
	if err != nil && ctx.Err() == nil {
		t.retry.fail(t.app.nameAccount(err))
	}
	return err != nil
}

// conclude records how a run ended that has gone. It is never made again.
func (p *pass) conclude(ctx context.Context, t *tracked) []Change {
	outcome, unlabeled, err := p.writer(t).outcome(ctx, t.last)
	if t.failed(ctx, err) {
		return nil
	}
	if unlabeled == nil {
		p.newHashes.set(t, outcome)
		t.drift, t.retry = "", retry{}
		return []Change{t.change(Confirmed, "")}
	}
	p.followUnlabeled(t, unlabeled)
	// The next pass sees it, as drift.
	p.signal()
	return nil
}

func (p *pass) verify(ctx context.Context, t *tracked, live *liveObject) []Change {
	difference, err := p.writer(t).preview(ctx)
	if t.failed(ctx, err) {
		return nil
	}
	t.verified, t.retry = verifiedDrift{live.resourceVersion, difference.differs()}, retry{}
	if !t.verified.differs {
		return t.noteDrift("")
	}
	return t.noteDrift(driftOf(&t.Entry, live))
}

func (p *pass) write(ctx context.Context, t *tracked, before *liveObject) []Change {
	w, withheld := p.writer(t), false
	if t.AppliedHash == 0 {
		w.object, withheld = withoutTTL(w.object)
	} else if t.RunsOnce() {
		w.only = before.uid
	}
	var drifted *unstructured.Unstructured
	if t.drift != "" && t.conflict.nearLimit() {
		drifted, _ = w.get(ctx)
	}
	result, err := put(ctx, t.kind, w, before)
	if p.options.Progress != nil && t.AppliedHash == 0 {
		p.options.Progress(int(p.done.Add(1)), p.total)
	}
	if t.failed(ctx, err) {
		return nil
	}
	// The server has shown the object to the App's account.
	t.access = accessGranted
	if result.leftAlone {
		p.followUnlabeled(t, result.after)
		t.skip, t.drift, t.retry = skipReasonFor(t.Object, result.after), "", retry{}
		return nil
	}
	change := t.change(Updated, "")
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
	t.kind.watch.record(result.after)
	t.kind.watch.forgetUnlabeled(func(name types.NamespacedName) bool { return name == t.name })
	t.drift, t.retry, t.last = "", retry{}, nil
	hash := result.after.fingerprint
	if withheld {
		hash = object.RunCreated
	} else if t.RunsOnce() {
		hash = cmp.Or(result.after.outcome, hash)
	} else if t.order.Helm {
		hash = object.RunSucceeded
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
