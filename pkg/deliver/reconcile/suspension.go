package reconcile

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/fleet"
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
	if of == nil || !of.Suspend || !v.membership.awaits(of) || !known.NeedsReview() {
		return nil
	}
	if known.Review.Revision == v.revision.name && known.Review.Err == nil {
		return nil
	}
	review, err := w.review(ctx, client, v.revision, of)
	if err != nil {
		review = decide.Review{Revision: v.revision.name, Failing: true, Err: err}
	}
	w.shared.update(w.Name, func(s *ClusterStatus) { s.Review = review })
	return err
}

func (w *worker) review(ctx context.Context, client *kube.Client, from *revision, of *fleet.Cluster) (decide.Review, error) {
	p, timedOut, err := renderProposal(ctx, from, of, nil)
	if err != nil {
		return decide.Review{}, err
	}
	stored, err := loadStored(ctx, client)
	review := decide.ReviewOf(stored, p)
	if timedOut && (p.Failure != "" || len(review.FailingApps) > 0) {
		from.repository.ForgetTimeouts(time.Now())
		err = errors.New(cmp.Or(p.Failure, "the build of an App ran out of time"))
	}
	return review, err
}
