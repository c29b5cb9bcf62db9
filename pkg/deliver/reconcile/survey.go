package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/lease"
)

// ClusterReport is how one cluster stands.
type ClusterReport struct {
	Name     string
	Revision string
	Status   state.Status
	// Holder is the reconciler that holds its Lease, if any.
	Holder string
	// Via is the home at which a cluster that was not dialled has reported.
	Via string
}

// LinkReport is how one link stands.
type LinkReport struct {
	fleet.Link
	links.Health
}

// Survey reads how the chosen clusters and their links stand. It reads only
// ConfigMaps, Leases and Nodes. With no fleet it asks the clusters that remember this source.
func (r *Reconciler) Survey(ctx context.Context, f *fleet.Fleet) ([]ClusterReport, []LinkReport) {
	if f == nil {
		reports, _ := r.surveyEach(ctx, slices.Collect(maps.Values(r.remembered(ctx))), nil)
		return slices.SortedFunc(maps.Values(reports), func(a, b ClusterReport) int { return cmp.Compare(a.Name, b.Name) }), nil
	}
	chosen := func(name string) bool { return r.Choice.matches(name, f.Cluster(name).Labels) }
	chosenLinks := slices.DeleteFunc(slices.Clone(f.Links), func(link fleet.Link) bool { return !chosen(link.Home) && !chosen(link.Host) })
	isHome := map[string]bool{}
	for _, link := range chosenLinks {
		isHome[link.Home] = true
	}
	var members []member
	for i := range f.Clusters {
		if of := &f.Clusters[i]; (chosen(of.Name) || isHome[of.Name]) && r.Choice.mayDial(of.Name, of.Delivery) {
			members = append(members, member{Address: kube.AddressOf(of), fleet: f.Name})
		}
	}
	reports, homes := r.surveyEach(ctx, members, isHome)

	linkReports := make([]LinkReport, len(chosenLinks))
	for i, link := range chosenLinks {
		linkReports[i] = LinkReport{link, homes[link.Home].health(link)}
		if known, ok := reports[link.Host]; !ok || known.Via != "" && known.Status.Reason == state.Unknown {
			reports[link.Host] = reportOverLink(linkReports[i])
		}
	}
	var clusterReports []ClusterReport
	for _, of := range f.Clusters {
		report, ok := reports[of.Name]
		if !ok {
			report = ClusterReport{Name: of.Name, Status: state.Status{Reason: state.Unknown, Message: "it pulls for itself and has no link; name it with --cluster"}}
		}
		if of.Suspend && !report.Status.Reason.Failed() || of.Suspend && report.Status.Reason == state.NotApplied {
			report.Status.Reason = state.Suspended
		}
		if chosen(of.Name) {
			clusterReports = append(clusterReports, report)
		}
	}
	return clusterReports, linkReports
}

// surveyedHome is a home's view of its links, or why there is none.
type surveyedHome struct {
	links.Home
	read bool
	err  error
}

func (h surveyedHome) health(link fleet.Link) links.Health {
	switch {
	case h.err != nil:
		return links.Health{Message: "its home cannot be read: " + h.err.Error()}
	case !h.read:
		return links.Health{Message: "its home pulls for itself; name it with --cluster"}
	}
	return h.Health(contract.LinkID(link.Home, link.Host))
}

func (r *Reconciler) surveyEach(ctx context.Context, members []member, isHome map[string]bool) (map[string]ClusterReport, map[string]surveyedHome) {
	found, homes := make([]ClusterReport, len(members)), make([]surveyedHome, len(members))
	var surveying errgroup.Group
	surveying.SetLimit(sideBySide)
	for i, m := range members {
		surveying.Go(func() error {
			found[i], homes[i] = r.surveyOne(ctx, m, isHome[m.Name])
			return nil
		})
	}
	_ = surveying.Wait()
	reports, homesByName := map[string]ClusterReport{}, map[string]surveyedHome{}
	for i, m := range members {
		reports[m.Name], homesByName[m.Name] = found[i], homes[i]
	}
	return reports, homesByName
}

func (r *Reconciler) surveyOne(ctx context.Context, m member, isHome bool) (ClusterReport, surveyedHome) {
	client, record, err := r.contact(ctx, m.Address)
	if err == nil {
		defer client.Close()
		record, err = state.WithFallback(ctx, client, record)
	}
	if err == nil {
		err = r.admit(m, record)
	}
	if err != nil {
		return ClusterReport{Name: m.Name, Status: statusOfError(err)}, surveyedHome{err: err}
	}
	report := ClusterReport{Name: m.Name, Revision: record.Revision, Status: statusOfRecord(record)}
	if report.Holder, err = lease.Holder(ctx, client); err != nil {
		report.Holder = "unknown"
	}
	var home surveyedHome
	if isHome {
		home.Home, home.err = links.ReadHome(ctx, client)
		home.read = true
	}
	return report, home
}

// reportOverLink is a Pull host's status as its agent brought it home. Over a link that is down, it is only history.
func reportOverLink(link LinkReport) ClusterReport {
	report := ClusterReport{Name: link.Host, Via: link.Home}
	head, err := state.ParseHead(link.HostState)
	report.Revision, report.Status = head.Revision, head.Status
	switch {
	case !link.Ready:
		report.Status = state.Status{Reason: state.Unknown, Message: "its link is down: " + link.Message, Since: link.Since}
	case link.HostState == "":
		report.Status = state.Status{Reason: state.Unknown, Message: "its status has not come home yet"}
	case err != nil:
		report.Status = statusOfError(err)
	}
	return report
}
