package reconcile

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// A suspended cluster tests nothing, so it lets revisions pass. But the commit that
// suspends a failing one still has what failed. Each reconciler that waits for such
// a cluster therefore compares its stored manifests with those of each new revision.

// review is what came of that comparison.
type review struct {
	revision string
	// failing is true unless the revision is known to be rid of what failed.
	failing bool
	err     error
}

// stillFailing reports whether next keeps the manifests on which a cluster was not Ready.
func stillFailing(head state.Head, stored, next []object.Object, digest func([]object.Object) string) bool {
	storedDigest, nextDigest := digest(stored), digest(next)
	if storedDigest == head.LastReady || nextDigest == head.LastReady {
		// The cluster has been Ready on one of them: the trouble is its own, or has been reverted.
		return false
	}
	failed := map[object.Identity][]byte{}
	for _, o := range stored {
		if ref := o.Ref(); !o.Generated && slices.Contains(head.Unready.Objects, ref.String()) {
			failed[ref.Identity()] = o.JSON
		}
	}
	switch {
	case len(failed) > 0:
	case head.Unready.Reason == state.Refused:
		// A lockout names no object, and only admission can cause one.
		return digest(admissionAmong(stored)) == digest(admissionAmong(next))
	case head.Unready.Reason == state.PruneHeld:
		return len(manifestsAmong(next)) <= len(manifestsAmong(stored))
	default:
		return storedDigest == nextDigest
	}
	return slices.ContainsFunc(next, func(o object.Object) bool { return bytes.Equal(failed[o.Identity()], o.JSON) })
}

func manifestsAmong(objects []object.Object) []object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return o.Generated })
}

func admissionAmong(objects []object.Object) []object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return !o.Ref().IsAdmission() })
}

// unreadiness is what the head keeps of a status.
func unreadiness(reason state.Reason, failed []object.Finding, unhealthy []state.HealthTimer) state.Unready {
	if !reason.Failed() && reason != state.Progressing {
		return state.Unready{}
	}
	unready := state.Unready{Reason: reason}
	for _, finding := range state.Abridge(failed).First {
		unready.Objects = append(unready.Objects, finding.Object)
	}
	for _, timer := range unhealthy {
		unready.Objects = append(unready.Objects, timer.Object)
	}
	return unready
}

// noteReadiness keeps in the head what a later suspension will need.
func (t *term) noteReadiness() {
	if t.head.Settings.Suspend {
		return
	}
	reason := t.head.Status.Reason
	t.head.Unready = unreadiness(reason, t.summary.Failed, t.head.HealthTimers)
	if reason == state.Ready && t.digest == "" {
		t.digest = t.store.Digest(t.inventory.Objects())
		t.head.LastReady = t.digest
	}
}

// followSuspension reviews each revision for as long as a later wave needs that.
func (w *worker) followSuspension(ctx context.Context, client *kube.Client) {
	var retry backoff
	for ctx.Err() == nil {
		view, changed := w.board.look()
		_, seen := w.board.follow(w.Name)
		if w.reviewSuspension(ctx, client, view) != nil {
			view.revision.pause(ctx, retry.next())
			continue
		}
		retry = backoff{}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-seen:
		}
	}
}

// reviewSuspension posts a review, if one is due. An error means that it should be tried again.
func (w *worker) reviewSuspension(ctx context.Context, client *kube.Client, v view) error {
	of, standing := w.declared(v), w.board.standing(w.Name)
	if of == nil || !of.Suspend || !v.membership.awaits(of) || standing.unready == "" {
		return nil
	}
	if standing.review.revision == v.revision.name && standing.review.err == nil {
		return nil
	}
	failing, err := w.keepsFailure(ctx, client, v.revision)
	w.board.post(w.Name, func(s *Standing) {
		s.review = review{revision: v.revision.name, failing: failing || err != nil, err: err}
	})
	return err
}

func (w *worker) keepsFailure(ctx context.Context, client *kube.Client, from *revision) (bool, error) {
	next, problems, err := from.render(ctx, w.Name, nil)
	if build.TimedOut(problems) {
		from.repository.ForgetTimeouts(time.Now())
		err = errors.New(firstError(problems))
	}
	if err != nil || problems.HasErrors() {
		return true, err
	}
	store, record, stored, err := state.Load(ctx, client)
	if err := errors.Join(err, record.Err); err != nil {
		return true, err
	}
	return record.Revision != "" && stillFailing(record.Head, stored.Objects(), next, store.Digest), nil
}
