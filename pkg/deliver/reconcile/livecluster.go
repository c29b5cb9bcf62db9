package reconcile

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/linkrules"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// liveCluster takes the actions that read or write the user's objects and the links.
type liveCluster struct {
	config   decide.Config
	client   *kube.Client
	issuer   *issuer
	share    *apply.Share
	observer Observer
	log      *slog.Logger
	// dryRun makes Screen change nothing.
	dryRun bool

	// applier is nil while paused.
	applier *apply.Applier
	// checkpoint is that of the pass under way.
	checkpoint func(context.Context, object.Hashes) error
}

func (c *liveCluster) Screen(ctx context.Context, action decide.Screen) decide.Screened {
	screen := links.Screen{Client: c.client, Host: c.config.Cluster, Watched: action.Watched, DryRun: c.dryRun}
	objects := links.Retain(action.Fleet, action.Previous, screen.Filter(ctx, action.Previous, action.Next))
	// What leaves with no pods need not be cordoned first.
	idle, _ := c.sortDepartures(ctx, links.Departures(objects), links.Configs(objects))
	return decide.Screened{Objects: links.Release(objects, idle)}
}

func (c *liveCluster) Converge(ctx, pass context.Context, action decide.Converge, checkpoint func(context.Context, object.Hashes) error) decide.Converged {
	c.want(ctx, action)
	hashes := object.Hashes{}
	c.checkpoint = func(ctx context.Context, applied object.Hashes) error {
		maps.Copy(hashes, applied)
		return checkpoint(ctx, hashes)
	}
	result := decide.Converged{Result: c.applier.Converge(pass)}
	maps.Copy(hashes, result.Hashes)
	result.Hashes, result.Interrupted = hashes, pass.Err() != nil
	if result.Interrupted {
		return result
	}
	c.issuer.serve(action.Links)
	result.Links = c.checkLinks(ctx, action)
	result.Pruned = c.prune(ctx, action)
	for _, d := range result.Pruned {
		if d.Deleted {
			result.Changes = append(result.Changes, apply.Change{Ref: d.Ref, App: d.App, Action: apply.Deleted})
		}
	}
	if c.applier.OwesPass() {
		hooks := c.applier.Converge(pass)
		maps.Copy(hashes, hooks.Hashes)
		result.Changes = append(result.Changes, hooks.Changes...)
	}
	result.Summaries = c.applier.Summaries()
	if unhealthy := result.Summaries[""].Unhealthy; unhealthy > 0 && unhealthy <= action.MostUnhealthy {
		result.Unhealthy = slices.DeleteFunc(c.applier.Unhealthy(), func(o apply.UnhealthyObject) bool { return o.App != "" })
	}
	return result
}

func (c *liveCluster) want(ctx context.Context, action decide.Converge) {
	if action.Apps == nil {
		return
	}
	if c.applier == nil {
		c.applier = apply.New(ctx, c.client, apply.Options{
			Fleet: c.config.Fleet, Rules: linkrules.Rules{}, Share: c.share, Follow: c.config.Mode != decide.UntilWritten,
			Checkpoint: func(ctx context.Context, hashes object.Hashes) error { return c.checkpoint(ctx, hashes) },
			Progress: func(done, total int) {
				c.observer.Progress(c.config.Cluster, fmt.Sprintf("applying %d/%d", done, total))
			},
		})
	}
	c.applier.Want(action.Inventory, action.Apps)
}

func (c *liveCluster) Pause() {
	if c.applier != nil {
		c.applier.Close()
		c.applier = nil
	}
}

func (c *liveCluster) Changed() <-chan struct{} {
	if c.applier == nil {
		return nil
	}
	return c.applier.Changed()
}

func (c *liveCluster) checkLinks(ctx context.Context, action decide.Converge) *decide.LinkCheck {
	if len(action.LostHosts)+len(action.Departures) == 0 {
		return nil
	}
	check := &decide.LinkCheck{}
	for _, host := range action.LostHosts {
		pods, err := links.FreeLost(ctx, c.client, contract.LinkID(c.config.Cluster, host))
		if pods == 0 && err == nil {
			check.Freed = append(check.Freed, host)
		} else {
			c.log.Warn("freeing the pods of a Lost host", "host", host, "pods", pods, "error", err)
		}
	}
	check.Idle, check.Waiting = c.sortDepartures(ctx, action.Departures, action.Links)
	return check
}

// sortDepartures parts departures into those that have no pods, and why the others wait.
func (c *liveCluster) sortDepartures(ctx context.Context, departures []links.Departure, configs []contract.Link) (idle []links.Departure, waiting []object.Finding) {
	for _, d := range departures {
		why, err := links.Awaits(ctx, c.client, d, configs)
		if err != nil {
			why = "its pods cannot be listed: " + err.Error()
		}
		if why == "" {
			idle = append(idle, d)
		} else {
			waiting = append(waiting, object.Finding{Object: d.String(), Detail: why})
		}
	}
	return idle, waiting
}

// prune deletes the leftovers that may go, and what a link has made beside them.
func (c *liveCluster) prune(ctx context.Context, action decide.Converge) []*apply.PruneResult {
	if len(action.Inventory.Leftovers) == 0 {
		return nil
	}
	staying := sync.OnceValue(func() map[string]bool { return links.IDs(action.Inventory.Objects()) })
	results := c.applier.Prune(ctx, action.Inventory, action.LockedOut)
	for _, d := range results {
		if !d.Generated || d.State != apply.Gone && d.State != apply.Released {
			continue
		}
		if err := links.Sweep(ctx, c.client, d.Ref, staying()); err != nil {
			d.State, d.Why, d.NextLook = apply.Undeletable, err.Error(), time.Now().Add(decide.LinkCheckInterval)
		}
	}
	return results
}
