package status

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// App is one App's status in one cluster.
type App struct {
	Name string `json:"name"`
	// Revision brought the content that is in force, and Ref is the commit that it is pinned to, if any.
	Revision string `json:"revision,omitempty"`
	Ref      string `json:"ref,omitempty"`
	// Chart is its chart's name and version, as in podinfo-6.7.1.
	Chart string `json:"chart,omitempty"`
	Ready bool   `json:"ready"`
	// LeftGit is true of an App that the cluster still has, though Git no longer gives it.
	LeftGit bool `json:"leftGit,omitempty"`
	// Current is true when its content is what the cluster's Judged revision asks for.
	Current bool `json:"current,omitempty"`
	// WaitsFor says what holds back its new content: a lower wave, a soak or a dependency.
	WaitsFor  string   `json:"waitsFor,omitempty"`
	DependsOn []string `json:"dependsOn,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	// From is its path, chart or other source, in words.
	From string `json:"from,omitempty"`
	// SoakEnds is when later waves may take its content. It is zero unless it soaks.
	SoakEnds time.Time `json:"soakEnds,omitzero"`
	// DriftMode says whether what Drifted names is repaired or only reported.
	DriftMode fleet.DriftMode `json:"driftMode,omitempty"`
	state.Status
}

// Settled is true of a reason that calls for neither waiting nor mending.
func Settled(reason state.Reason) bool { return reason == state.Ready || reason == state.Suspended }

// StoredApps returns the chosen ones of the Apps that a cluster stores.
func StoredApps(stored []state.App, chosen fleet.AppChoice) (apps []App) {
	apps = slices.Grow(apps, len(stored))
	for _, app := range stored {
		if chosen.Has(app.Name) {
			apps = append(apps, App{
				Name: app.Name, Revision: app.Version.Revision, Ref: app.Version.Ref, Chart: app.Version.Chart,
				Ready: app.Status.Reason == state.Ready, LeftGit: app.Removed, Status: app.Status,
				Current: app.Current, WaitsFor: app.WaitsFor, DependsOn: app.Settings.DependsOn, Namespace: app.Settings.Namespace, DriftMode: app.Settings.Drift.Mode,
				SoakEnds: soakEnds(app),
			})
		}
	}
	return apps
}

func soakEnds(app state.App) time.Time {
	if soak := app.Settings.Rollout.Soak.Duration; soak > 0 && !app.ReadySince.IsZero() && !app.Proven {
		return app.ReadySince.Add(soak)
	}
	return time.Time{}
}

// Overall is a cluster's status, given that of its manifests and its chosen Apps.
// While the manifests are settled, it takes the reason of an App that is not, a failed one first.
func Overall(manifests state.Status, apps []App, chosen fleet.AppChoice) state.Status {
	overall := manifests
	if !chosen.Has(fleet.ManifestsApp) && !concernsEveryApp(manifests.Reason) {
		overall = state.Status{Reason: state.Ready, Since: manifests.Since, Written: true, CutOff: manifests.CutOff}
	}
	var unsettled []*App
	for i := range apps {
		if !Settled(apps[i].Reason) {
			unsettled = append(unsettled, &apps[i])
		}
	}
	if len(unsettled) == 0 || !Settled(overall.Reason) {
		return overall
	}
	first := unsettled[max(0, slices.IndexFunc(unsettled, func(app *App) bool { return app.Reason.Failed() }))]
	overall.Reason, overall.Since, overall.Message = first.Reason, first.Since, "App "+first.Name
	if len(unsettled) > 1 {
		overall.Message += fmt.Sprintf(", and %d more not Ready", len(unsettled)-1)
	}
	return overall
}

// concernsEveryApp is true of the reasons that are about the cluster itself.
func concernsEveryApp(reason state.Reason) bool {
	return slices.Contains([]state.Reason{state.Unreachable, state.Unknown, state.Refused, state.Damaged, state.NotApplied, state.Suspended}, reason)
}

// withGit adds the Apps that Git gives a cluster and its state lacks, and what Git says of the others.
func withGit(apps []App, inGit []fleet.ClusterApp) []App {
	byName := make(map[string]int, len(apps))
	for i := range apps {
		apps[i].LeftGit, byName[apps[i].Name] = true, i
	}
	for _, wanted := range inGit {
		i, stored := byName[wanted.Name]
		if !stored {
			i = len(apps)
			apps = append(apps, App{Name: wanted.Name, Status: state.Status{Reason: state.NotApplied, Message: "it is in Git, and the cluster has not taken it yet"}})
		}
		apps[i].LeftGit = false
		if wanted.Suspend {
			apps[i].Ready, apps[i].Status = false, suspended(apps[i].Status)
		}
	}
	slices.SortFunc(apps, func(a, b App) int { return strings.Compare(a.Name, b.Name) })
	declare(apps, inGit)
	return apps
}

// declare gives sorted Apps the settings that Git has for them.
func declare(apps []App, inGit []fleet.ClusterApp) {
	for _, wanted := range inGit {
		if app := findApp(apps, wanted.Name); app != nil {
			app.From, app.DependsOn, app.Namespace, app.DriftMode = originOf(wanted.App), wanted.DependsOn, wanted.Namespace, wanted.Drift.Mode
		}
	}
}

func findApp(sorted []App, name string) *App {
	i := sort.Search(len(sorted), func(i int) bool { return sorted[i].Name >= name })
	if i == len(sorted) || sorted[i].Name != name {
		return nil
	}
	return &sorted[i]
}

// suspended is the status of what Git suspends, which no reconciler may have stored yet. A failure stays in view.
func suspended(status state.Status) state.Status {
	if !status.Reason.Failed() || status.Reason == state.NotApplied {
		status.Reason = state.Suspended
	}
	return status
}

// summarizedApps returns what a Pull host's summary tells of its chosen Apps. The summary names
// only those that are not settled, so the others are listed only when they were asked for.
func summarizedApps(summary state.AppSummary, inGit []fleet.ClusterApp, chosen fleet.AppChoice) (apps []App) {
	for _, finding := range summary.NotReady.First {
		if chosen.Has(finding.Object) {
			reason, message, _ := strings.Cut(finding.Detail, ": ")
			apps = append(apps, App{Name: finding.Object, Status: state.Status{Reason: state.Reason(cmp.Or(reason, string(state.Unknown))), Message: message}})
		}
	}
	if len(chosen) == 0 {
		return apps
	}
	return withUnnamed(apps, summary, inGit, chosen)
}

// withUnnamed adds the chosen Apps that a summary only counts.
func withUnnamed(named []App, summary state.AppSummary, inGit []fleet.ClusterApp, chosen fleet.AppChoice) []App {
	apps := slices.Clone(named)
	complete := summary.NotReady.Count == len(summary.NotReady.First) && summary.Count >= len(inGit)
	for _, wanted := range inGit {
		switch {
		case !chosen.Has(wanted.Name) || slices.ContainsFunc(named, func(app App) bool { return app.Name == wanted.Name }):
		case wanted.Suspend:
			apps = append(apps, App{Name: wanted.Name, Status: state.Status{Reason: state.Suspended}})
		case complete:
			apps = append(apps, App{Name: wanted.Name, Ready: true, Current: true, Status: state.Status{Reason: state.Ready}})
		default:
			apps = append(apps, App{Name: wanted.Name, Status: state.Status{Reason: state.Unknown, Message: "what came home does not tell; name the cluster with --cluster"}})
		}
	}
	slices.SortFunc(apps, func(a, b App) int { return strings.Compare(a.Name, b.Name) })
	return apps
}
