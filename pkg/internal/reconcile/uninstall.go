package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/apply"
	"github.com/exclave-dev/exclave/pkg/internal/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/lease"
	"github.com/exclave-dev/exclave/pkg/internal/links"
	"github.com/exclave-dev/exclave/pkg/internal/state"
	"github.com/exclave-dev/exclave/pkg/render"
)

// Occupied says which pod would be stranded if Exclave left a cluster now, or nothing.
func (r *Reconciler) Occupied(ctx context.Context, f *fleet.Fleet, of *fleet.Cluster) (string, error) {
	var why string
	err := r.withState(ctx, f, of, func(client *cluster.Client) error {
		_, _, stored, err := state.Load(ctx, client)
		why = occupied(ctx, client, stored)
		return err
	})
	return why, err
}

func occupied(ctx context.Context, client *cluster.Client, stored apply.Inventory) string {
	leaving := links.Retain(stored.Objects(), nil)
	_, waiting := sortDepartures(ctx, client, links.Departures(leaving), links.Configs(leaving))
	return state.Abridge(waiting).String()
}

// Uninstall removes from a cluster what Exclave generated, and its state. The
// cluster's own manifests, mapped namespaces and volumes stay. It refuses while
// a link has pods there, or a reconciler is renewing the Lease.
func (r *Reconciler) Uninstall(ctx context.Context, f *fleet.Fleet, of *fleet.Cluster) error {
	return r.withState(ctx, f, of, func(client *cluster.Client) error {
		options := lease.Options{Identity: r.identity, Duration: r.LeaseDuration, Impatient: true}
		return lease.Hold(ctx, client, options, func(ctx context.Context, allowed func() error) error {
			fenced, err := client.Fenced(allowed)
			if err != nil {
				return err
			}
			return erase(ctx, fenced, f.Name)
		})
	})
}

// withState does nothing in a cluster that has no state.
func (r *Reconciler) withState(ctx context.Context, f *fleet.Fleet, of *fleet.Cluster, use func(*cluster.Client) error) error {
	client, record, err := r.contact(ctx, cluster.AddressOf(of))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := r.admit(member{Address: cluster.AddressOf(of), fleet: f.Name}, record); err != nil || !record.Exists {
		return err
	}
	return use(client)
}

func erase(ctx context.Context, client *cluster.Client, fleetName string) error {
	store, record, stored, err := state.Load(ctx, client)
	if err != nil {
		return err
	}
	if record.Err != nil {
		return fmt.Errorf("%w; run `exclave apply` to make it anew, and then uninstall", record.Err)
	}
	if why := occupied(ctx, client, stored); why != "" {
		return fmt.Errorf("%s; set `state: Draining` on its host, or delete the pods", why)
	}
	manifests := slices.DeleteFunc(stored.Objects(), func(o render.Object) bool { return o.Generated })
	left := stored.Advance("", manifests)
	left.Leftovers = slices.DeleteFunc(left.Leftovers, func(l apply.Leftover) bool { return !l.Generated })
	plan := left.DecidePrune(fleet.PruneGuarded)

	applier := apply.New(ctx, client, apply.Options{Fleet: fleetName})
	defer applier.Close()
	applier.Want(apply.Inventory{Leftovers: left.Leftovers})
	var failures []error
	for _, removal := range applier.Remove(ctx, plan.Delete) {
		if removal.Err != nil {
			failures = append(failures, fmt.Errorf("delete %s: %w", removal.Ref, removal.Err))
		}
	}
	for _, ref := range slices.Concat(plan.Delete, plan.Release) {
		if len(failures) == 0 {
			if err := links.Sweep(ctx, client, ref, nil); err != nil {
				return err
			}
		}
	}
	if len(failures) > 0 {
		return errors.Join(failures...)
	}
	return store.Erase(ctx)
}
