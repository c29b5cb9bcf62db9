package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/deliver/workerset"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/source"
)

// Outcome is how Apply left one cluster.
type Outcome struct {
	Cluster string
	ClusterStatus
	// Wanted is the revision given to Apply, unless Git had moved on by the time that a Lease was taken.
	Wanted source.Revision
	// Skipped says why the cluster was not dialled.
	Skipped string
	// Done is true when it is as Git asks, and healthy if that was waited for.
	Done bool
}

// Apply converges the chosen clusters once, on a repository that the caller has
// loaded and will close. It returns when each has settled, or ctx has ended.
// With wait false, waves keep their order but do not wait for health.
func (r *Reconciler) Apply(ctx context.Context, checkout *source.Checkout, repository *build.Repository, wait bool) []Outcome {
	r.mode = decide.UntilWritten
	if wait {
		r.mode = decide.UntilHealthy
	}
	first := newRevision(checkout, repository, nil)
	all := r.Choice.membership(first.fleet)
	r.shared.updateView(func(v *view) { v.revision, v.membership = first, all })
	var polling sync.WaitGroup
	defer polling.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	polling.Go(func() { r.poll(ctx, first) })

	outcomes := map[string]Outcome{}
	members := maps.Clone(all.members)
	for i := range first.fleet.Clusters {
		of := &first.fleet.Clusters[i]
		if why := r.skips(of); why != "" && r.Choice.Matches(of.Name, of.Labels) {
			outcomes[of.Name] = Outcome{Cluster: of.Name, Skipped: why, Done: true}
			delete(members, of.Name)
			if all.awaits(of) {
				members[of.Name] = member{Address: kube.AddressOf(of), fleet: first.fleet.Name, readOnly: true}
			}
		}
	}
	r.applyEach(ctx, members, all.homes)
	if len(all.homes) > 0 && ctx.Err() == nil {
		// The first round may have changed the very namespaces and rights that it read.
		r.applyEach(ctx, r.reached(members), all.homes)
	}
	view, _ := r.shared.view()
	config := decide.Config{Mode: r.mode, Apps: r.Choice.Apps}
	for name, m := range members {
		if known := r.shared.status(name); !m.readOnly {
			outcomes[name] = Outcome{Cluster: name, ClusterStatus: known, Wanted: view.revision.id, Done: config.Applied(known.Progress, view.revision.name)}
		}
	}
	return slices.SortedFunc(maps.Values(outcomes), func(a, b Outcome) int { return cmp.Compare(a.Cluster, b.Cluster) })
}

// skips says why a command that runs once leaves a cluster alone.
func (r *Reconciler) skips(of *fleet.Cluster) string {
	switch {
	case !r.Choice.MayDial(of.Name, of.Delivery):
		return "it pulls for itself; name it with --cluster to reach it from here"
	case of.Suspend:
		return "it is suspended"
	case of.State == fleet.Lost && !slices.Contains(r.Choice.Names, of.Name):
		return "it is Lost; name it with --cluster to try it"
	}
	return ""
}

// reached narrows members to those that took the revision.
func (r *Reconciler) reached(members map[string]member) map[string]member {
	reached := maps.Clone(members)
	maps.DeleteFunc(reached, func(name string, _ member) bool { return r.shared.status(name).Status.Reason.Failed() })
	return reached
}

func (r *Reconciler) applyEach(ctx context.Context, members map[string]member, homes map[string]home) {
	r.shared.updateView(func(v *view) { v.homes = nil })
	following, stop := context.WithCancel(ctx)
	followers := workerset.New(following, r.followHome)
	defer followers.Wait()
	defer stop()
	followers.Update(homes)

	for name := range members {
		r.shared.update(name, func(s *ClusterStatus) { s.Final = false })
	}
	workers := workerset.New(ctx, func(ctx context.Context, m member) {
		r.pacer.waitForFirstDial(ctx)
		err := r.newWorker(m).session(ctx)
		r.shared.update(m.Name, func(s *ClusterStatus) {
			s.Final = true
			switch timedOut := errors.Is(err, context.Cause(ctx)) || errors.Is(err, ctx.Err()); {
			case err == nil:
			case ctx.Err() == nil || !timedOut || s.Status.Reason == "":
				s.Status = statusOfError(err)
			case !s.Status.Reason.Failed() && !s.begun:
				s.Status = state.Status{Reason: state.Unknown, Message: fmt.Sprintf("%v before its turn came", context.Cause(ctx))}
			}
		})
	})
	workers.Update(members)
	workers.Wait()
}

// IssueCredentials gives each link with a chosen end its credentials, where this
// process may dial both ends and the agent's cluster. It returns what is missing, by link.
func (r *Reconciler) IssueCredentials(ctx context.Context, f *fleet.Fleet) map[string]error {
	reach, closeAll := r.reacher(f)
	defer closeAll()
	missing := map[string]error{}
	for _, link := range f.Links {
		if link.AgentCluster == "" {
			continue
		}
		ends := []*fleet.Cluster{f.Cluster(link.Home), f.Cluster(link.Host), f.Cluster(link.AgentCluster)}
		left := func(of *fleet.Cluster) bool {
			return r.skips(of) != "" || r.shared.status(of.Name).Status.Reason == state.Unreachable
		}
		if !slices.ContainsFunc(ends, r.Choice.Serves) || slices.ContainsFunc(ends, left) {
			continue
		}
		beside, err := reach(ctx, link.AgentCluster)
		if err == nil {
			_, err = links.Issue(ctx, beside, link.Home, link.Host, reach)
		}
		if err != nil {
			missing[contract.LinkID(link.Home, link.Host)] = err
		}
	}
	return missing
}
