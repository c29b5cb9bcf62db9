package apply

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/exclave-dev/exclave/pkg/object"
)

// hookIsSpent is true of a hook of Argo CD's that has ended in a way for which its policy deletes it. A hook that
// does not run, such as the account of one that does, never ends, and so stays.
func (t *tracked) hookIsSpent(live *liveObject) bool {
	if t.order.Helm || live == nil || live.deletedAt != 0 || live.outcome != t.AppliedHash {
		return false
	}
	asked := t.order.DeleteIfSucceeded && live.outcome == object.RunSucceeded || t.order.DeleteIfFailed && live.outcome == object.RunFailed
	return asked && !marksOn(t.Object, live).Undeletable()
}

// awaitsDeletion is true of a spent hook that Exclave is free to delete.
func (t *tracked) awaitsDeletion(live *liveObject) bool {
	return t.skip == notSkipped && !t.app.Paused && t.access != accessAwaited && t.hookIsSpent(live)
}

// deleteHook may be called only once the state says how the hook ended.
func (p *pass) deleteHook(ctx context.Context, t *tracked, live *liveObject) []Change {
	changes, err := p.removeHook(ctx, t, live)
	if !t.failed(ctx, err) {
		t.retry = retry{}
	}
	return changes
}

func (p *pass) removeHook(ctx context.Context, t *tracked, live *liveObject) ([]Change, error) {
	deleted, err := t.kind.remove(ctx, t.app, t.Ref(), live, t.HoldsSecret())
	switch {
	case err != nil:
		return nil, fmt.Errorf("delete it, as its hook-delete-policy says: %w", err)
	case !deleted:
		return nil, nil
	}
	return []Change{t.change(Deleted, "")}, nil
}

// hookChanged is true when the live hook is of another text, even one that differs only in an annotation. It is
// false when an earlier reconciler created this very text and did not live to store that, so it does not run twice.
func (w write) hookChanged(ctx context.Context, before *liveObject) (bool, error) {
	body, err := w.body(ctx)
	if err != nil {
		return false, err
	}
	result, _, err := w.send(ctx, body, true)
	switch {
	case apierrors.IsInvalid(err):
		// The apply meets the same refusal, and checks that the manifest is sound before it deletes anything.
		return false, nil
	case err != nil:
		return false, err
	}
	return observe(result, w.fields).fingerprint != before.fingerprint, nil
}
