package reconcile

import (
	"context"
	"sync"

	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// SourceView is what a reconciler knows of its source.
type SourceView struct {
	Poll decide.Poll
	// Fleet is that of Revision, the last one to validate. It is nil until one has.
	Fleet     *fleet.Fleet
	Revision  string
	Rejection Rejection
	// FleetName and Remembered are what the clusters tell of themselves while there is no Fleet.
	FleetName  string
	Remembered []kube.Address
}

// Rejection is a revision that cannot be used. One that its signature rules out has no Mistakes.
type Rejection struct {
	Revision string
	Mistakes fleet.Problems
}

// FollowSource is the part of Run that only reads: it keeps SourceView current until ctx ends.
func (r *Reconciler) FollowSource(ctx context.Context) {
	var recalling sync.WaitGroup
	defer recalling.Wait()
	recalling.Go(func() { r.recall(ctx) })
	r.PollHere()
	r.poll(ctx, nil)
}

// PollHere asks for Git to be polled now, and tells no other reconciler.
func (r *Reconciler) PollHere() { signal(r.polls) }

// SourceView returns what is known now, and a channel that closes when that may have changed.
func (r *Reconciler) SourceView() (SourceView, <-chan struct{}) {
	v, changed := r.shared.viewOfEachPoll()
	known := SourceView{Poll: v.poll, Rejection: v.rejection}
	switch {
	case v.revision != nil:
		known.Fleet, known.Revision, known.FleetName = v.revision.fleet, v.revision.name, v.revision.fleet.Name
	case v.membership != nil:
		for _, m := range v.membership.members {
			known.FleetName, known.Remembered = m.fleet, append(known.Remembered, m.Address)
		}
	}
	return known, changed
}
