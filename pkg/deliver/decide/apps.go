package decide

import (
	"cmp"
	"reflect"
	"slices"
	"sort"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/object"
)

// appList is sorted by name.
type appList []app

func (apps appList) sort() {
	slices.SortFunc(apps, func(a, b app) int { return cmp.Compare(a.Name, b.Name) })
}

// find returns nil for an App that the cluster lacks.
func (apps appList) find(name string) *app {
	if i := sort.Search(len(apps), func(i int) bool { return apps[i].Name >= name }); i < len(apps) && apps[i].Name == name {
		return &apps[i]
	}
	return nil
}

// stored returns the Apps as the head has them. It reuses an earlier list that is the same, as each copy is large.
func (apps appList) stored(earlier []state.App) (stored []state.App, summary state.AppSummary) {
	var notReady []object.Finding
	same := len(apps) == len(earlier)
	for i := range apps {
		a := &apps[i]
		same = same && reflect.DeepEqual(&a.App, &earlier[i])
		if a.Status.Reason != state.Ready && a.Status.Reason != state.Suspended {
			notReady = append(notReady, object.Finding{Object: a.Name, Detail: string(a.Status.Reason) + ": " + a.Status.Message})
		}
	}
	summary = state.AppSummary{Count: len(apps), NotReady: state.Abridge(notReady)}
	if same {
		return earlier, summary
	}
	stored = slices.Grow(stored, len(apps))
	for i := range apps {
		stored = append(stored, apps[i].App)
	}
	return stored, summary
}

// observe takes in what a pass found of each App, and reports whether the applier must be told anew.
func (apps appList) observe(c Config, summaries map[string]apply.Summary, pruned map[string]pruning, now time.Time) (changed bool) {
	for i := range apps {
		if a := &apps[i]; c.keeps(a) {
			a.observe(summaries[a.Name], pruned[a.Name], c.Mode, now)
			if !a.unordered && revertIsStuck(a.History, a.health.reason) {
				a.unordered, changed = true, true
			}
		}
	}
	return changed
}

// updateStatus brings each App's status up to date.
func (apps appList) updateStatus(clusterSuspended bool, damage error, now time.Time) {
	for i := range apps {
		a := &apps[i]
		if clusterSuspended || a.Settings.Suspend {
			// Time that passes unwatched does not count against it.
			a.observed, a.resumed, a.UnreadySince = false, true, time.Time{}
		}
		a.setStatus(a.reason(clusterSuspended, damage), now)
	}
}

func (apps appList) statusEvents(judged string) (events []notify.Event) {
	for i := range apps {
		events = append(events, apps[i].statusEvents(judged)...)
	}
	return events
}

func (apps appList) awaits() (clusters []string) {
	for i := range apps {
		clusters = append(clusters, apps[i].hold.cluster)
		if rollback := apps[i].Rollback; rollback != nil {
			clusters = append(clusters, rollback.In)
		}
	}
	slices.Sort(clusters)
	return slices.DeleteFunc(slices.Compact(clusters), func(name string) bool { return name == "" })
}

// driftEvents tells each App of its own drift, and manifests of the rest.
func (apps appList) driftEvents(manifests *Announcer, head state.Head, changes []apply.Change) []notify.Event {
	byApp := map[string][]apply.Change{}
	for _, change := range changes {
		byApp[change.App] = append(byApp[change.App], change)
	}
	events := manifests.drift(head.Revision, head.Settings.Drift.Mode, byApp[""])
	for i := range apps {
		a := &apps[i]
		events = append(events, a.announced.drift(a.revision(head.Judged), a.Settings.Drift.Mode, byApp[a.Name])...)
	}
	return events
}
