package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// followSuspension reviews each revision for as long as a later wave needs that.
func (w *worker) followSuspension(ctx context.Context, client *kube.Client) {
	retry := buildBackoff()
	for ctx.Err() == nil {
		view, changed := w.shared.view()
		seen := w.shared.nextUpdate(w.Name)
		if w.reviewSuspension(ctx, client, view) != nil {
			view.revision.pause(ctx, retry.Step())
			continue
		}
		retry = buildBackoff()
		select {
		case <-ctx.Done():
		case <-changed:
		case <-seen:
		}
	}
}

// reviewSuspension posts a review, if one is due. An error means that it should be tried again.
func (w *worker) reviewSuspension(ctx context.Context, client *kube.Client, v view) error {
	of, known := w.declared(v), w.shared.status(w.Name)
	if of == nil || !of.Suspend || !v.membership.awaits(of) || known.Unready == "" {
		return nil
	}
	if known.Review.Revision == v.revision.name && known.Review.Err == nil {
		return nil
	}
	failing, err := w.keepsFailure(ctx, client, v.revision)
	w.shared.update(w.Name, func(s *ClusterStatus) {
		s.Review = decide.Review{Revision: v.revision.name, Failing: failing || err != nil, Err: err}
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
	return record.Revision != "" && decide.StillFailing(record.Head, stored.Objects(), next, store.Salt().Digest), nil
}
