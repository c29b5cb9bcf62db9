package reconcile

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/live"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/render"
)

// home is a cluster whose live namespaces or RBAC some render reads.
type home struct {
	name string
	need live.Need
}

// homeReading is a home's snapshot, or why there is none.
type homeReading struct {
	need     live.Need
	snapshot render.LiveHome
	err      error
}

// followHome keeps a home's reading in the shared state. A snapshot does not outlast
// its watch: another reconciler may since have rendered from a newer one.
func (r *Reconciler) followHome(ctx context.Context, h home) {
	post := func(reading *homeReading) {
		r.shared.updateView(func(v *view) {
			if last := v.homes[h.name]; reading.err == nil || last == nil || last.err == nil || last.need != h.need {
				homes := map[string]*homeReading{}
				maps.Copy(homes, v.homes)
				homes[h.name], v.homes = reading, homes
			}
		})
	}
	first := backoff(time.Second, 30*time.Second)
	for retry := first; ctx.Err() == nil; {
		view, _ := r.shared.view()
		client, err := r.dialHome(ctx, view.revision.fleet, h.name)
		if err == nil {
			err = live.Follow(ctx, client, h.need, func(snapshot render.LiveHome) {
				retry = first
				post(&homeReading{need: h.need, snapshot: snapshot})
			})
			client.Close()
		}
		if ctx.Err() == nil {
			r.Log.Warn("cannot read a home's namespaces and RBAC", "cluster", h.name, "error", err)
			post(&homeReading{need: h.need, err: err})
		}
		kube.Pause(ctx, retry.Step())
	}
}

// dialHome reaches a home as this reconciler can, or else as the link of a host that it serves.
func (r *Reconciler) dialHome(ctx context.Context, f *fleet.Fleet, name string) (*kube.Client, error) {
	of := f.Cluster(name)
	if of == nil {
		return nil, errors.New("it is no longer in the fleet")
	}
	err := errors.New("it is a Pull cluster")
	if r.Choice.MayDial(name, of.Delivery) {
		var client *kube.Client
		var record state.Record
		if client, record, err = r.connect(ctx, kube.AddressOf(of)); err == nil {
			// A context that leads elsewhere would have that cluster's rights mirrored.
			if err = r.admit(member{Address: kube.AddressOf(of), fleet: f.Name}, record); err == nil {
				return client, nil
			}
			client.Close()
		}
	}
	for _, link := range f.Links {
		if link.Home == name && link.AgentCluster == link.Host && r.Choice.Serves(f.Cluster(link.Host)) {
			return r.dialAsLink(ctx, of, f.Cluster(link.Host))
		}
	}
	return nil, err
}

func (r *Reconciler) dialAsLink(ctx context.Context, home, host *fleet.Cluster) (*kube.Client, error) {
	beside, _, err := r.connect(ctx, kube.AddressOf(host))
	if err != nil {
		return nil, err
	}
	defer beside.Close()
	configs, err := links.HomeConfigs(ctx, beside, contract.LinkID(home.Name, host.Name), home.Endpoints)
	if err != nil {
		return nil, err
	}
	return kube.FirstToAnswer(ctx, configs)
}
