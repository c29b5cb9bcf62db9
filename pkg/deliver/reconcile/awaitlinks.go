package reconcile

import (
	"context"
	"slices"

	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// AwaitLinks follows Apply and IssueCredentials. It waits until each home that is done
// can offload, and takes back the outcome of one that cannot by the time that ctx ends.
func (r *Reconciler) AwaitLinks(ctx context.Context, f *fleet.Fleet, outcomes []Outcome, progress func(cluster, doing string)) {
	reach, closeAll := r.reacher(f)
	defer closeAll()
	unready := links.Waiter{Fleet: f, Reach: reach, Progress: progress, Applied: func(name string) bool {
		return slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Cluster == name && o.Done && o.Skipped == "" })
	}}.Wait(ctx)
	for i := range outcomes {
		if o := &outcomes[i]; unready[o.Cluster] != "" {
			o.Done, o.Status.Reason, o.Status.Message = false, state.Progressing, unready[o.Cluster]
		}
	}
}
