package status

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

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
	var statuses []Link
	if f == nil {
		readings = readRemembered(ctx, r)
	} else {
		status.Name = f.Name
		readings, statuses = readFleet(ctx, r, f)
	}
	for _, name := range slices.Sorted(maps.Keys(readings)) {
		if cluster, hasChosenApps := clusterOf(name, readings[name], f, apps); hasChosenApps {
			status.Clusters = append(status.Clusters, cluster)
		}
	}
	if apps.Has(fleet.ManifestsApp) {
		status.Links = append(status.Links, statuses...)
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
	addresses, isHome := clustersToRead(f, r.Choice)
	readings, homes := readAll(ctx, r, f.Name, addresses, isHome)
	return readings, completeOverLinks(f, r.Choice, readings, homes)
}

func isChosen(f *fleet.Fleet, choice reconcile.Choice, name string) bool {
	return choice.Matches(name, f.Cluster(name).Labels)
}

func chosenLinks(f *fleet.Fleet, choice reconcile.Choice) []fleet.Link {
	return slices.DeleteFunc(slices.Clone(f.Links), func(link fleet.Link) bool { return !isChosen(f, choice, link.Home) && !isChosen(f, choice, link.Host) })
}

// clustersToRead lists the chosen clusters and the homes of their links, as far as they may be dialled.
func clustersToRead(f *fleet.Fleet, choice reconcile.Choice) (addresses []kube.Address, isHome map[string]bool) {
	isHome = map[string]bool{}
	for _, link := range chosenLinks(f, choice) {
		isHome[link.Home] = true
	}
	for i := range f.Clusters {
		if of := &f.Clusters[i]; (isChosen(f, choice, of.Name) || isHome[of.Name]) && choice.MayDial(of.Name, of.Delivery) {
			addresses = append(addresses, kube.AddressOf(of))
		}
	}
	return addresses, isHome
}

// completeOverLinks returns the links that have a chosen end. It leaves one reading for each chosen cluster, whether that was dialled or not.
func completeOverLinks(f *fleet.Fleet, choice reconcile.Choice, readings map[string]reading, homes map[string]home) (statuses []Link) {
	for _, link := range chosenLinks(f, choice) {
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
	maps.DeleteFunc(readings, func(name string, _ reading) bool { return !isChosen(f, choice, name) })
	return statuses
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
	if err != nil {
		return reading{head: state.Head{Status: reconcile.StatusOf(record, err)}}, home{err: err}
	}
	read := readingOf(record)
	defer client.Close()
	holder, err := lease.Holder(ctx, client)
	if err != nil {
		holder = "unknown"
	}
	read.holder = holder
	if !isHome {
		return read, home{}
	}
	view, err := links.ReadHome(ctx, client)
	return read, home{Home: view, read: err == nil, err: err}
}

// overLink is a Pull host's status as its agent brought it home. Over a link that is down, it is only history.
func overLink(link Link) reading {
	head, err := state.ParseHead(link.hostState)
	read := reading{head: head, via: link.Home}
	switch {
	case link.Loading:
		read.head.Status, read.loading = state.Status{Reason: state.Unknown, Message: "its home has not answered yet"}, true
	case !link.Ready:
		read.head.Status = state.Status{Reason: state.Unknown, Message: "its link is down: " + link.Message, Since: link.Since}
		if err == nil {
			read.lastSeen = link.AsOf
		}
	case link.hostState == "":
		read.head.Status = state.Status{Reason: state.Unknown, Message: "its status has not come home yet"}
	case err != nil:
		read.head.Status = reconcile.StatusOf(state.Record{}, err)
	default:
		read.extent = summaryOnly
	}
	return read
}
