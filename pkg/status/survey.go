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

// Survey reads the status of a reconciler's chosen clusters, their chosen Apps, and their links, which
// belong to the manifests. It reads only ConfigMaps, Leases and Nodes. With no fleet it asks the clusters that remember the source.
func Survey(ctx context.Context, r *reconcile.Reconciler, f *fleet.Fleet, apps fleet.AppChoice) Fleet {
	status := Fleet{Clusters: []Cluster{}, Links: []Link{}}
	var readings map[string]reading
	var chosenLinks []Link
	if f == nil {
		readings = readRemembered(ctx, r)
	} else {
		status.Name = f.Name
		readings, chosenLinks = readFleet(ctx, r, f)
	}
	for _, name := range slices.Sorted(maps.Keys(readings)) {
		if cluster, hasChosenApps := clusterOf(name, readings[name], f, apps); hasChosenApps {
			status.Clusters = append(status.Clusters, cluster)
		}
	}
	if apps.Has(fleet.ManifestsApp) {
		status.Links = append(status.Links, chosenLinks...)
	}
	return status
}

func readRemembered(ctx context.Context, r *reconcile.Reconciler) map[string]reading {
	fleetName, addresses := r.Remembered(ctx)
	readings, _ := readAll(ctx, r, fleetName, addresses, nil)
	return readings
}

// readFleet returns a reading for each chosen cluster, and the links that have a chosen end.
func readFleet(ctx context.Context, r *reconcile.Reconciler, f *fleet.Fleet) (map[string]reading, []Link) {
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
	readings, homes := readAll(ctx, r, f.Name, addresses, isHome)

	var statuses []Link
	for _, link := range chosenLinks {
		status := homes[link.Home].link(f, link)
		statuses = append(statuses, status)
		if known, ok := readings[link.Host]; !ok || known.via != "" && known.head.Status.Reason == state.Unknown {
			readings[link.Host] = overLink(status)
		}
	}
	for _, of := range f.Clusters {
		if _, ok := readings[of.Name]; !ok {
			readings[of.Name] = reading{head: state.Head{Status: state.Status{Reason: state.Unknown, Message: "it pulls for itself and has no link; name it with --cluster"}}}
		}
	}
	maps.DeleteFunc(readings, func(name string, _ reading) bool { return !chosen(name) })
	return readings, statuses
}

// home is a home's view of its links, or why there is none.
type home struct {
	links.Home
	read bool
	err  error
}

func (h home) link(f *fleet.Fleet, link fleet.Link) Link {
	switch {
	case h.err != nil:
		return UnreadLink(f, link, "its home cannot be read: "+h.err.Error())
	case !h.read:
		return UnreadLink(f, link, "its home pulls for itself; name it with --cluster")
	}
	stored, nodes := h.Objects(contract.LinkID(link.Home, link.Host))
	return LinkOf(f, link, stored, nodes)
}

func readAll(ctx context.Context, r *reconcile.Reconciler, fleetName string, addresses []kube.Address, isHome map[string]bool) (map[string]reading, map[string]home) {
	clusters, homes := make([]reading, len(addresses)), make([]home, len(addresses))
	var group errgroup.Group
	group.SetLimit(concurrentReads)
	for i, address := range addresses {
		group.Go(func() error {
			clusters[i], homes[i] = readOne(ctx, r, fleetName, address, isHome[address.Name])
			return nil
		})
	}
	_ = group.Wait()
	clustersByName, homesByName := map[string]reading{}, map[string]home{}
	for i, address := range addresses {
		clustersByName[address.Name], homesByName[address.Name] = clusters[i], homes[i]
	}
	return clustersByName, homesByName
}

func readOne(ctx context.Context, r *reconcile.Reconciler, fleetName string, address kube.Address, isHome bool) (reading, home) {
	client, record, err := r.Inspect(ctx, fleetName, address)
	read := reading{head: record.Head}
	read.head.Status = reconcile.StatusOf(record, err)
	if err != nil {
		return read, home{err: err}
	}
	defer client.Close()
	holder, err := lease.Holder(ctx, client)
	if err != nil {
		holder = "unknown"
	}
	read.holder = holder
	if record.Err == nil {
		read.extent = wholeState
	}
	if !isHome {
		return read, home{}
	}
	view, err := links.ReadHome(ctx, client)
	return read, home{Home: view, read: true, err: err}
}

// overLink is a Pull host's status as its agent brought it home. Over a link that is down, it is only history.
func overLink(link Link) reading {
	head, err := state.ParseHead(link.hostState)
	read := reading{head: head, via: link.Home}
	switch {
	case !link.Ready:
		read.head.Status = state.Status{Reason: state.Unknown, Message: "its link is down: " + link.Message, Since: link.Since}
	case link.hostState == "":
		read.head.Status = state.Status{Reason: state.Unknown, Message: "its status has not come home yet"}
	case err != nil:
		read.head.Status = reconcile.StatusOf(state.Record{}, err)
	default:
		read.extent = summaryOnly
	}
	return read
}
