package status

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/lease"
)

// concurrentReads is how many clusters are read at once.
const concurrentReads = 64

// Survey reads the status of a reconciler's chosen clusters and of their links. It reads only
// ConfigMaps, Leases and Nodes. With no fleet it asks the clusters that remember the source.
func Survey(ctx context.Context, r *reconcile.Reconciler, f *fleet.Fleet) Fleet {
	status := Fleet{Clusters: []Cluster{}, Links: []Link{}}
	if f == nil {
		fleetName, addresses := r.Remembered(ctx)
		clusters, _ := readAll(ctx, r, fleetName, addresses, nil)
		for _, name := range slices.Sorted(maps.Keys(clusters)) {
			status.Clusters = append(status.Clusters, withReadiness(clusters[name]))
		}
		return status
	}
	chosen := func(name string) bool { return r.Choice.Matches(name, f.Cluster(name).Labels) }
	chosenLinks := slices.DeleteFunc(slices.Clone(f.Links), func(link fleet.Link) bool { return !chosen(link.Home) && !chosen(link.Host) })
	isHome := map[string]bool{}
	for _, link := range chosenLinks {
		isHome[link.Home] = true
	}
	var addresses []kube.Address
	for i := range f.Clusters {
		if of := &f.Clusters[i]; (chosen(of.Name) || isHome[of.Name]) && r.Choice.MayDial(of.Name, of.Delivery) {
			addresses = append(addresses, kube.AddressOf(of))
		}
	}
	clusters, homes := readAll(ctx, r, f.Name, addresses, isHome)

	for _, link := range chosenLinks {
		health := homes[link.Home].health(link)
		status.Links = append(status.Links, Link{link.Home, link.Host, link.Peering, health.Ready, health.Message, health.Since, health.Nodes, health.ReadyNodes})
		if known, ok := clusters[link.Host]; !ok || known.Via != "" && known.Reason == state.Unknown {
			clusters[link.Host] = overLink(link, health)
		}
	}
	for _, of := range f.Clusters {
		cluster, ok := clusters[of.Name]
		if !ok {
			cluster = Cluster{Name: of.Name, Status: state.Status{Reason: state.Unknown, Message: "it pulls for itself and has no link; name it with --cluster"}}
		}
		if of.Suspend && (!cluster.Reason.Failed() || cluster.Reason == state.NotApplied) {
			cluster.Reason = state.Suspended
		}
		if chosen(of.Name) {
			status.Clusters = append(status.Clusters, withReadiness(cluster))
		}
	}
	return status
}

func withReadiness(c Cluster) Cluster {
	c.Ready = c.Reason == state.Ready
	return c
}

// home is a home's view of its links, or why there is none.
type home struct {
	links.Home
	read bool
	err  error
}

func (h home) health(link fleet.Link) links.Health {
	switch {
	case h.err != nil:
		return links.Health{Message: "its home cannot be read: " + h.err.Error()}
	case !h.read:
		return links.Health{Message: "its home pulls for itself; name it with --cluster"}
	}
	return h.Health(contract.LinkID(link.Home, link.Host))
}

func readAll(ctx context.Context, r *reconcile.Reconciler, fleetName string, addresses []kube.Address, isHome map[string]bool) (map[string]Cluster, map[string]home) {
	clusters, homes := make([]Cluster, len(addresses)), make([]home, len(addresses))
	var reading errgroup.Group
	reading.SetLimit(concurrentReads)
	for i, address := range addresses {
		reading.Go(func() error {
			clusters[i], homes[i] = readOne(ctx, r, fleetName, address, isHome[address.Name])
			return nil
		})
	}
	_ = reading.Wait()
	clustersByName, homesByName := map[string]Cluster{}, map[string]home{}
	for i, address := range addresses {
		clustersByName[address.Name], homesByName[address.Name] = clusters[i], homes[i]
	}
	return clustersByName, homesByName
}

func readOne(ctx context.Context, r *reconcile.Reconciler, fleetName string, address kube.Address, isHome bool) (Cluster, home) {
	client, record, err := r.Inspect(ctx, fleetName, address)
	cluster := Cluster{Name: address.Name, Revision: record.Revision, Status: reconcile.StatusOf(record, err)}
	if err != nil {
		return cluster, home{err: err}
	}
	defer client.Close()
	holder, err := lease.Holder(ctx, client)
	if err != nil {
		holder = "unknown"
	}
	cluster.Holder = holder
	if !isHome {
		return cluster, home{}
	}
	view, err := links.ReadHome(ctx, client)
	return cluster, home{Home: view, read: true, err: err}
}

// overLink is a Pull host's status as its agent brought it home. Over a link that is down, it is only history.
func overLink(link fleet.Link, health links.Health) Cluster {
	head, err := state.ParseHead(health.HostState)
	cluster := Cluster{Name: link.Host, Via: link.Home, Revision: head.Revision, Status: head.Status}
	switch {
	case !health.Ready:
		cluster.Status = state.Status{Reason: state.Unknown, Message: "its link is down: " + health.Message, Since: health.Since}
	case health.HostState == "":
		cluster.Status = state.Status{Reason: state.Unknown, Message: "its status has not come home yet"}
	case err != nil:
		cluster.Status = reconcile.StatusOf(state.Record{}, err)
	}
	return cluster
}
