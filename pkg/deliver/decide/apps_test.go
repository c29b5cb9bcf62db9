package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// set states an App of every cluster, or changes it, for the next commit.
func (w *world) set(name, texts string, edits ...func(*fleet.App)) *world {
	if w.fleet.App(name) == nil {
		app := fleet.App{Meta: fleet.Meta{Name: name}, Health: fleet.Health{Wait: true}, Rollout: fleet.Rollout{OnFailure: fleet.Halt}}
		app.Health.Timeout.Duration = testTimeout
		w.fleet.Apps, w.texts[name] = append(w.fleet.Apps, app), map[string]string{}
		slices.SortFunc(w.fleet.Apps, func(a, b fleet.App) int { return cmp.Compare(a.Name, b.Name) })
	}
	w.texts[name][""] = texts
	for _, edit := range edits {
		edit(w.fleet.App(name))
	}
	return w
}

func (w *world) drop(names ...string) *world {
	w.fleet.Apps = slices.DeleteFunc(w.fleet.Apps, func(a fleet.App) bool { return slices.Contains(names, a.Name) })
	return w
}

func (w *world) push() { w.commit("") }

func dependsOn(names ...string) func(*fleet.App) { return func(a *fleet.App) { a.DependsOn = names } }
func rollsBack(a *fleet.App)                     { a.Rollout.OnFailure = fleet.Rollback }
func soaks(a *fleet.App)                         { a.Rollout.Soak.Duration = time.Hour }
func suspended(is bool) func(*fleet.App)         { return func(a *fleet.App) { a.Suspend = &is } }

func in(cluster string, fields fleet.Overridable) func(*fleet.App) {
	return func(a *fleet.App) {
		a.Overrides = []fleet.Override{{Clusters: fleet.Selector{Names: []string{cluster}}, Overridable: fields}}
	}
}

// Each case begins with the Apps db and web Ready in the cluster a, and then in b.
func TestApps(t *testing.T) {
	yes := true
	for name, test := range map[string]struct {
		do            func(*world)
		first, second string
	}{
		"a sick App holds up no other": {func(w *world) { w.set("db", "db=bad").set("web", "web=2").push() },
			"Ready db=bad web=2 db:Unhealthy", "Ready db=1 web=2 db:Waiting"},
		"nor does one that does not build": {func(w *world) { w.set("db", "broken").set("web", "api=1").push() },
			"Ready api=1 db=1 db:BuildFailed", "Ready api=1 db=1 db:BuildFailed"},
		"nor do the manifests": {func(w *world) { w.set("web", "web=2").commit("own=bad") },
			"Unhealthy db=1 own=bad web=2", "Ready db=1 web=2"},
		"wait: false gates nothing": {func(w *world) { w.set("db", "db=bad", func(a *fleet.App) { a.Health.Wait = false }).push() },
			"Ready db=bad web=1", "Ready db=bad web=1"},
		"a dependency holds on an upgrade": {func(w *world) { w.set("db", "db=slow").set("web", "web=2", dependsOn("db")).push() },
			"Ready db=slow web=1 db:Progressing web:Waiting", "Ready db=1 web=1 db:Waiting web:Waiting"},
		"through one that has not changed": {func(w *world) {
			w.set("db", "db=slow").set("web", "web=1", dependsOn("db")).set("ui", "ui=1", dependsOn("web")).push()
		}, "Ready db=slow web=1 db:Progressing ui:Waiting", "Ready db=1 web=1 db:Waiting ui:Waiting"},
		"and on the manifests": {func(w *world) { w.set("web", "web=2", dependsOn("manifests")).commit("own=slow") },
			"Progressing db=1 own=slow web=1 web:Waiting", "Ready db=1 web=1 web:Waiting"},
		"but delays no repair": {func(w *world) {
			w.set("db", "db=bad").set("web", "web=2", dependsOn("db")).push()
			delete(w.clusters[0].live, "web")
			w.settle()
		}, "Ready db=bad web=1 db:Unhealthy web:Waiting", "Ready db=1 web=1 db:Waiting web:Waiting"},
		"a soak holds a wave": {func(w *world) { w.set("web", "web=2", soaks).push(); w.pass(59 * time.Minute) },
			"Ready db=1 web=2", "Ready db=1 web=1 web:Waiting"},
		"and no commit or handover resets it": {func(w *world) {
			w.set("web", "web=2", soaks).push()
			w.pass(30 * time.Minute)
			w.restart(w.clusters[0])
			w.set("db", "db=2").push()
			w.pass(30 * time.Minute)
		}, "Ready db=2 web=2", "Ready db=2 web=2"},
		"other content in a lower wave holds nothing up": {func(w *world) {
			w.texts["web"]["v2"] = "web=2"
			w.set("web", "web=bad", in("b", fleet.Overridable{Ref: "v2"})).push()
		}, "Ready db=1 web=bad web:Unhealthy", "Ready db=1 web=2"},
		"the same content does": {func(w *world) {
			w.texts["web"]["v2"] = "web=bad"
			w.set("web", "web=bad", in("b", fleet.Overridable{Ref: "v2"})).push()
		}, "Ready db=1 web=bad web:Unhealthy", "Ready db=1 web=1 web:Waiting"},
		"a suspended App is passed": {func(w *world) {
			w.set("web", "web=2", in("a", fleet.Overridable{Suspend: &yes})).set("db", "db=2").push()
		},
			"Ready db=2 web=1 web:Suspended", "Ready db=2 web=2"},
		"unless it failed on what Git has": {func(w *world) {
			w.set("web", "web=bad").push()
			w.set("web", "web=bad", in("a", fleet.Overridable{Suspend: &yes})).push()
		}, "Ready db=1 web=bad web:Suspended", "Ready db=1 web=1 web:Waiting"},
		"or only a later commit suspends it": {func(w *world) {
			w.set("db", "db=bad").set("web", "web=2", dependsOn("db")).push()
			w.texts["db"]["b"] = "db=1"
			w.push()
			// The second cluster's reconciler has not seen that commit, and the first's has not built it.
			f := w.fleet
			f.Apps = slices.Clone(f.Apps)
			suspended(true)(f.App("web"))
			w.clusters[0].proposal = &Proposal{Revision: "later", Fleet: &f, Cluster: &f.Clusters[0]}
			w.settle()
		}, "Ready db=bad web=1 db:Unhealthy web:Suspended", "Ready db=1 web=1 web:Waiting"},
		"and so for a suspended cluster": {func(w *world) {
			w.set("web", "web=bad").push()
			w.fleet.Clusters[0].Suspend = true
			w.set("db", "db=2").push()
		}, "Suspended db=1 web=bad db:Suspended web:Suspended", "Ready db=2 web=1 web:Waiting"},
		"a failure is rolled back": {func(w *world) { w.set("web", "web=bad new=1", rollsBack).push() },
			"Ready db=1 web=1 web:RolledBack", "Ready db=1 web=1 web:Waiting"},
		"with no Git, by another holder": {func(w *world) {
			w.set("web", "web=slow", rollsBack).push()
			w.clusters[0].proposal = nil
			w.restart(w.clusters[0])
			w.settle()
			w.pass(testTimeout)
		}, "Ready db=1 web=1 web:RolledBack", "Ready db=1 web=1 web:Waiting"},
		"to the last healthy content": {func(w *world) {
			w.set("web", "web=slow", rollsBack).push()
			w.set("web", "web=bad").push()
		}, "Ready db=1 web=1 web:RolledBack", "Ready db=1 web=1 web:Waiting"},
		"without its claims and Jobs": {func(w *world) {
			w.set("web", "web=1 claim=1 job=1", rollsBack).push()
			w.set("web", "web=bad claim=2 job=2").push()
		}, "Ready claim=2 db=1 job=2 web=1 web:RolledBack", "Ready claim=1 db=1 job=1 web=1 web:Waiting"},
		"keeping what it took from another App": {func(w *world) { w.drop("db").set("web", "web=bad db=1", rollsBack).push() },
			"Ready db=1 web=1 web:RolledBack", "Ready db=1 web=1 db:Waiting web:Waiting"},
		"a fix goes on": {func(w *world) { w.set("web", "web=bad", rollsBack).push(); w.set("web", "web=3").push() },
			"Ready db=1 web=3", "Ready db=1 web=3"},
		"and so does a revert": {func(w *world) { w.set("web", "web=bad", rollsBack).push(); w.set("web", "web=1").push() },
			"Ready db=1 web=1", "Ready db=1 web=1"},
		"the whole wave rolls back": {func(w *world) {
			w.fleet.Clusters[1].Wave, w.texts["web"]["a"] = 0, "web=slow"
			w.set("web", "web=2", rollsBack).push()
			w.pass(testTimeout)
		}, "Ready db=1 web=1 web:RolledBack", "Ready db=1 web=1 web:RolledBack"},
		"and goes on when the failing cluster is mended": {func(w *world) {
			w.fleet.Clusters[1].Wave, w.texts["web"]["a"] = 0, "web=bad"
			w.set("web", "web=2", rollsBack).push()
			w.texts["web"]["a"] = "web=3"
			w.push()
		}, "Ready db=1 web=3", "Ready db=1 web=2"},
		"but not where that commit changed nothing": {func(w *world) {
			w.fleet.Clusters[1].Wave = 0
			w.set("web", "web=2", rollsBack).push()
			w.texts["web"]["a"] = "web=bad"
			w.push()
		}, "Ready db=1 web=2 web:RolledBack", "Ready db=1 web=2"},
		"an object waits for the App that it moves to": {func(w *world) { w.set("db", "").set("web", "web=1 db=1", suspended(true)).push() },
			"Ready db=1 web=1 web:Suspended", "Ready db=1 web=1 web:Suspended"},
		"even if that does not build": {func(w *world) { w.set("db", "").set("web", "broken db=1").push() },
			"Ready db=1 web=1 web:BuildFailed", "Ready db=1 web=1 web:BuildFailed"},
		"and goes when that no longer wants it": {func(w *world) { w.set("db", "").set("web", "broken db=1").push(); w.set("web", "web=1").push() },
			"Ready web=1", "Ready web=1"},
		"a rename that does not build deletes nothing": {func(w *world) { w.drop("db").set("store", "broken").push(); w.push() },
			"Ready db=1 web=1 db:Waiting store:BuildFailed", "Ready db=1 web=1 db:Waiting store:BuildFailed"},
		"a removal": {func(w *world) { w.drop("db").push() }, "Ready web=1", "Ready web=1"},
		"a large App's is held": {func(w *world) {
			w.set("db", many(11)).set("web", "w=1 x=1 y=1 z=1").commit("m=1 n=1 o=1 p=1 q=1 r=1 s=1")
			w.drop("db").commit("m=1 n=1 o=1 p=1 q=1 r=1 s=1")
		},
			"Ready " + many(11) + " m=1 n=1 o=1 p=1 q=1 r=1 s=1 w=1 x=1 y=1 z=1 db:PruneHeld", "Ready " + many(11) + " m=1 n=1 o=1 p=1 q=1 r=1 s=1 w=1 x=1 y=1 z=1 db:Waiting"},
		"and so is that of most small ones": {func(w *world) {
			w.set("db", many(8)).set("web", "x=1 y=1 z=1").push()
			w.drop("db", "web").push()
		}, "Ready " + many(8) + " x=1 y=1 z=1 db:PruneHeld web:PruneHeld", "Ready " + many(8) + " x=1 y=1 z=1 db:PruneHeld web:PruneHeld"},
		"a removal waits for a lower wave that cannot be reached": {func(w *world) {
			w.clusters[0].stopped, w.clusters[0].progress = &Stop{}, Progress{Status: state.Status{Reason: state.Unreachable}}
			w.drop("db").push()
		}, "Unreachable db=1 web=1", "Ready db=1 web=1 db:Waiting"},
		"it follows the cluster's new mode": {func(w *world) {
			w.fleet.Clusters[0].Prune = object.PruneAlways
			w.set("db", "claim=1").push()
			w.fleet.Clusters[0].Prune = object.PruneGuarded
			w.drop("db").push()
		}, "Ready claim=1 web=1", "Ready claim=1 web=1"},
		"unless the App stated its own": {func(w *world) {
			w.fleet.Clusters[0].Prune, w.fleet.Clusters[1].Prune = object.PruneAlways, object.PruneAlways
			w.set("db", "claim=1", func(a *fleet.App) { a.Prune = object.PruneGuarded }).push()
			w.drop("db").push()
		}, "Ready claim=1 web=1", "Ready claim=1 web=1"},
		"dependencies from two commits cannot block it": {func(w *world) {
			w.set("web", "web=1", dependsOn("db")).push()
			w.set("web", "broken", dependsOn()).set("db", "db=1", dependsOn("web")).push()
			w.drop("db", "web").push()
		}, "Ready", "Ready"},
		"what was held is not deleted once another App states it": {func(w *world) {
			w.set("db", "db=1 claim=1").push()
			w.set("db", "db=1").push()
			w.fleet.Clusters[0].Prune = object.PruneAlways
			w.set("web", "web=1 claim=1", suspended(true)).push()
		}, "Ready claim=1 db=1 web=1 web:Suspended", "Ready claim=1 db=1 web=1 web:Suspended"},
		"a tenant that does not build keeps no right alive": {func(w *world) {
			w.set("db", "db=1 binding=1").push()
			w.set("db", "db=1").set("web", "broken binding=1", func(a *fleet.App) { a.ServiceAccount.Name = "tenant" }).push()
			if account := w.clusters[0].state.applierApps()["web"].Account; account.Name != "tenant" {
				w.t.Fatalf("it is repaired as %v", account)
			}
		}, "Ready db=1 web=1 web:BuildFailed", "Ready db=1 web=1 web:BuildFailed"},
		"nor does a source that is down, though anything else may be moving there": {func(w *world) {
			w.set("db", "db=1 binding=1 moved=1").push()
			w.set("db", "db=1").set("web", "broken source").push()
		}, "Ready db=1 moved=1 web=1 web:BuildFailed", "Ready db=1 moved=1 web=1 web:BuildFailed"},
		"a revert passes a dependency that it may have broken": {func(w *world) {
			w.set("web", "web=2", dependsOn("db")).push()
			w.clusters[0].sick = "db"
			w.settle()
			w.set("web", "web=1").push()
		}, "Ready db=1 web=1 db:Unhealthy", "Ready db=1 web=1"},
		"other content does not": {func(w *world) {
			w.clusters[0].sick = "db"
			w.settle()
			w.set("web", "web=3", dependsOn("db")).push()
		}, "Ready db=1 web=1 db:Unhealthy web:Waiting", "Ready db=1 web=1 web:Waiting"},
		"damaged state is made anew though the manifests do not build": {func(w *world) {
			m := w.clusters[0]
			m.stored.Inventory = object.Inventory{}
			m.state = Start(m.state.Config, Loaded{Stored: m.stored, Damage: state.ErrDamaged}, Announcer{})
			w.set("web", "web=2").commit("broken")
		}, "BuildFailed db=1 web=2", "BuildFailed db=1 web=2"},
		"a renamed App's lost text is not written while its successor waits": {func(w *world) {
			m := w.clusters[0]
			m.stored.Inventory.Entries = slices.Clone(m.stored.Inventory.Entries)
			web := &m.stored.Inventory.Entries[1]
			web.JSON, web.Lost, web.AppliedHash = []byte("web=0"), true, 0
			w.restart(m)
			w.drop("web").set("db", "db=slow").set("site", "web=2", dependsOn("db")).push()
		}, "Ready db=slow web=1 db:Progressing site:Waiting web:Waiting", "Ready db=1 web=1 db:Waiting site:Waiting web:Waiting"},
		"a new timeout lets no rolled-back content past a suspension": {func(w *world) {
			w.set("web", "web=bad", rollsBack).push()
			w.set("web", "web=bad", in("a", fleet.Overridable{Suspend: &yes}), func(a *fleet.App) { a.Health.Timeout.Duration *= 2 }).push()
		}, "Ready db=1 web=1 web:Suspended", "Ready db=1 web=1 web:Waiting"},
		"a suspension is no soak": {func(w *world) {
			w.set("web", "web=2", soaks).push()
			w.set("web", "web=2", in("a", fleet.Overridable{Suspend: &yes})).push()
			w.pass(2 * time.Hour)
			w.set("web", "web=2", in("a", fleet.Overridable{})).push()
		}, "Ready db=1 web=2", "Ready db=1 web=1 web:Waiting"},
		"a cluster that is suspended as it waits comes to rest": {func(w *world) {
			w.set("web", "web=2", soaks).push()
			w.fleet.Clusters[1].Suspend = true
			w.push()
			w.pass(2 * time.Hour)
		}, "Ready db=1 web=2", "Suspended db=1 web=1 db:Suspended web:Suspended"},
		"a cluster that comes late to a failed wave does not try it": {func(w *world) {
			w.fleet.Clusters[1].Wave, w.texts["web"]["a"], w.clusters[1].stopped = 0, "web=bad", &Stop{}
			w.set("web", "web=2", rollsBack).push()
			w.restart(w.clusters[1])
			w.push()
		}, "Ready db=1 web=1 web:RolledBack", "Ready db=1 web=1 web:RolledBack"},
		"--app leaves the rest alone": {func(w *world) {
			w.only = []string{"web"}
			w.restart(w.clusters[0])
			w.set("db", "db=2").set("web", "web=2").commit("own=1")
		}, "Ready db=1 web=2 db:Waiting", "Ready db=1 web=2 db:Waiting"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "a", "b")
			w.set("db", "db=1").set("web", "web=1").push()
			test.do(w)
			w.expect(test.first, test.second)
		})
	}
}

func TestAnAppThatBreaksKeepsItsNamespace(t *testing.T) {
	declared := object.Object{APIVersion: "v1", Kind: "Namespace", Name: "shop", App: "web", JSON: []byte(`{"metadata":{"labels":{"team":"till"}}}`)}
	bare := object.Object{APIVersion: "v1", Kind: "Namespace", Name: "shop", Generated: true, JSON: []byte(`{}`)}
	p := &Proposal{Build: Build{Objects: []object.Object{bare}}, Apps: []ProposedApp{{Name: "web", Build: Build{Failure: "a typo"}}}}
	got := claimsOf(p, nil).replace(object.Inventory{}.Advance("r1", []object.Object{declared}), map[string][]object.Object{"": p.Objects})
	if len(got) != 1 || got[0].App != "web" {
		t.Errorf("got %+v", got)
	}
}

func TestWhatASourceThatIsDownMayState(t *testing.T) {
	down := Build{LacksSource: true, Mentions: func(name string) bool { return name == "named" }}
	const rbac = "rbac.authorization.k8s.io/v1"
	for ref, want := range map[object.Ref]bool{
		{APIVersion: "v1", Kind: "Service", Namespace: "shop", Name: "any"}:                true,
		{APIVersion: "v1", Kind: "Service", Namespace: "other", Name: "any"}:               false,
		{APIVersion: "v1", Kind: "Service", Namespace: "other", Name: "named"}:             true,
		{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: "other", Name: "any"}: true,
		{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass", Name: "any"}:               true,
		{APIVersion: rbac, Kind: "RoleBinding", Namespace: "shop", Name: "any"}:            false,
		{APIVersion: rbac, Kind: "ClusterRoleBinding", Name: "any"}:                        false,
		{APIVersion: rbac, Kind: "ClusterRoleBinding", Name: "named"}:                      true,
	} {
		if got := down.mayState(ref, fleet.AppSettings{Namespace: "shop"}); got != want {
			t.Errorf("%v: got %v", ref, got)
		}
	}
}

func TestARevertThatFailsLosesItsOrder(t *testing.T) {
	w := newWorld(t, "a")
	m := w.clusters[0]
	for _, step := range []struct {
		text             string
		fails, unordered bool
	}{{"1", false, false}, {"2", false, false}, {"1", true, true}, {"3", true, false}} {
		for app, name := range map[string]string{"web": "web", "": "own"} {
			if step.fails {
				m.sick = name
			}
			if app == "" {
				w.commit("own=" + step.text)
			} else {
				w.set(app, "web="+step.text).commit(m.live["own"])
			}
			if m.apps[app].Unordered != step.unordered {
				t.Errorf("%+v: the App %q is %+v", step, app, m.apps[app])
			}
			m.sick = ""
		}
	}
}

func TestRightsThatMoveToATenantAreWrittenAsIt(t *testing.T) {
	inv := object.Inventory{}.Advance("r1", objectsOf("binding=1 web=1"))
	inv.Entries[0].AppliedHash, inv.Entries[1].AppliedHash = 1, 1
	apps := map[string]apply.App{"": {}, "shop": {Account: fleet.Account{Namespace: "shop", Name: "tenant"}}}
	for _, entry := range rehash(inv, inv.Rename("", "shop"), apps, apps).Entries {
		if (entry.AppliedHash == 0) != (entry.Name == "binding") {
			t.Errorf("got %+v", entry)
		}
	}
}

func TestTheOrderOfWritesAndEvents(t *testing.T) {
	w := newWorld(t, "a")
	m := w.clusters[0]
	expect := func(writes, events string) {
		t.Helper()
		m.events = slices.DeleteFunc(m.events, func(e notify.Event) bool { return e.App == "" })
		if got := strings.Join(m.log, " "); got != writes || m.reasons() != events {
			t.Fatalf("it wrote %q and announced %q, want %q and %q", got, m.reasons(), writes, events)
		}
		m.log, m.events = nil, nil
	}
	w.set("operator", "z=1").set("app", "a=1", dependsOn("operator"), rollsBack).push()
	expect("z=1 a=1", "operator:Progressing app:Progressing app:ReconciliationSucceeded operator:ReconciliationSucceeded")
	w.set("app", "a=bad").push()
	expect("a=bad a=1", "app:Progressing app:RolledBack")
	w.restart(m)
	w.push()
	expect("", "")
	w.drop("operator").set("manager", "z=1").set("app", "a=bad", dependsOn("manager")).push()
	expect("", "manager:ReconciliationSucceeded")

	var outcomes []string
	for _, release := range state.FindApp(m.stored.Head.Apps, "app").History {
		outcomes = append(outcomes, fmt.Sprint(release.Revision, " ", release.Outcome, " ", release.Restored))
	}
	if got := strings.Join(outcomes, ", "); got != "r1 Ready true, r2 RolledBack false, r1 Ready false" {
		t.Errorf("its history is %s", got)
	}
	w.drop("manager", "app").push()
	expect("-a -z", "")
	if stored := m.stored; len(stored.Head.Apps)+len(stored.Inventory.Entries)+len(stored.Inventory.Previous) > 0 {
		t.Errorf("it still stores %+v", stored)
	}
}

func TestApplyStaysForASoakAndForItsWave(t *testing.T) {
	w := newWorld(t, "a", "b", "c")
	w.fleet.Clusters[1].Wave = 0
	w.set("web", "web=1", rollsBack).push()
	w.mode = UntilHealthy
	apply := func(text string, edits ...func(*fleet.App)) (stopped int) {
		for _, m := range w.clusters {
			w.restart(m)
			m.progress.Final = false
		}
		w.texts["web"]["b"] = text
		w.set("web", "web=2", edits...).push()
		return len(slices.DeleteFunc(slices.Clone(w.clusters), func(m *model) bool { return m.stopped == nil }))
	}
	if stopped := apply("web=slow"); stopped != 0 {
		t.Fatalf("%d clusters are done while the rollout may yet fail", stopped)
	}
	w.pass(testTimeout)
	w.expect("Ready web=1 web:RolledBack", "Ready web=1 web:RolledBack", "Ready web=1 web:Waiting")
	if stopped := apply("web=2", soaks); stopped != 0 {
		t.Fatalf("%d clusters are done during the soak", stopped)
	}
	w.pass(time.Hour)
	for _, m := range w.clusters {
		if m.stopped == nil || !m.state.Applied(m.progress, w.git.Revision) {
			t.Errorf("%s is %s, and stopped is %v", m.name, m, m.stopped)
		}
	}
}

func TestApplyFollowsARollbackThatComesWhileItSaves(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.fleet.Clusters[1].Wave = 0
	w.set("web", "web=1", rollsBack).push()
	w.mode = UntilHealthy
	for _, m := range w.clusters {
		w.restart(m)
	}
	w.texts["web"]["a"] = "web=bad"
	a, b := w.clusters[0], w.clusters[1]
	w.whileSaving = func(m *model) {
		if m == b && b.live["web"] == "web=2" && b.stored.Head.Apps[0].Status.Reason == state.Ready {
			w.step(a, Observed{})
		}
	}
	w.set("web", "web=2").push()
	w.expect("Ready web=1 web:RolledBack", "Ready web=1 web:RolledBack")
	if a.stopped == nil || b.stopped == nil {
		t.Errorf("stopped is %v and %v", a.stopped, b.stopped)
	}
}

func TestApplyRollsBackWhatTimesOutWhileItSaves(t *testing.T) {
	w := newWorld(t, "a")
	a := w.clusters[0]
	w.set("web", "web=1", rollsBack).push()
	// What was failing before gets its whole timeout.
	a.sick = "web"
	w.settle()
	w.pass(time.Second)
	w.mode = UntilHealthy
	w.restart(a)
	w.whileSaving = func(*model) {
		if a.live["web"] == "web=2" {
			w.now, w.whileSaving = w.now.Add(testTimeout), nil
		}
	}
	w.set("web", "web=2").push()
	for wakes := 0; a.stopped == nil && !a.wake.IsZero() && wakes < 3; wakes++ {
		w.now = a.wake
		w.step(a, Observed{})
	}
	if a.live["web"] != "web=1" || a.stopped == nil {
		t.Errorf("a is %s, and stopped is %v", a, a.stopped)
	}
}

func TestAnyHistoryOfApps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, "a", "b", "c")
		w.fleet.Clusters[1].Wave = 0
		names := rapid.SampledFrom([]string{"one", "two", "three"})
		// The object "moving" is always in Git, in one App or in the manifests.
		owner, texts := "", map[string]string{}
		push := func() {
			if w.fleet.App(owner) == nil {
				owner = ""
			}
			for name, text := range texts {
				if w.fleet.App(name) != nil {
					w.set(name, name+"="+text+map[bool]string{true: " moving=1"}[name == owner])
				}
			}
			if two := w.fleet.App("two"); two != nil {
				two.DependsOn = map[bool][]string{true: {"one"}}[w.fleet.App("one") != nil]
			}
			w.commit(map[bool]string{true: "moving=1"}[owner == ""])
		}
		push()
		t.Repeat(map[string]func(*rapid.T){
			"change": func(t *rapid.T) {
				name := names.Draw(t, "App")
				texts[name] = rapid.SampledFrom([]string{"1", "2", "3", "bad", "slow", "broken"}).Draw(t, "text")
				w.set(name, "", rapid.SampledFrom([]func(*fleet.App){rollsBack, soaks, func(*fleet.App) {}}).Draw(t, "edit"))
				push()
			},
			"remove":    func(t *rapid.T) { w.drop(names.Draw(t, "App")); push() },
			"move":      func(t *rapid.T) { owner = names.Draw(t, "App"); push() },
			"hand over": func(t *rapid.T) { w.restart(rapid.SampledFrom(w.clusters).Draw(t, "cluster")); w.settle() },
			"wait":      func(t *rapid.T) { w.pass(time.Duration(rapid.IntRange(1, 70).Draw(t, "minutes")) * time.Minute) },
			"": func(t *rapid.T) {
				for _, m := range w.clusters {
					if log := strings.Join(m.log, " "); strings.Count(log, "moving") != 1 || m.name == "c" && (strings.Contains(log, "bad") || strings.Contains(log, "slow")) {
						t.Fatalf("%s wrote %s", m.name, log)
					}
					for _, app := range m.progress.Apps {
						if live := m.live[app.Name]; app.Status.Reason == state.Ready && (live != app.Name+"="+texts[app.Name] || len(texts[app.Name]) > 1) {
							t.Fatalf("%s is Ready in %s on %q, and Git has %q", app.Name, m.name, live, texts[app.Name])
						}
					}
				}
			},
		})

		for name := range texts {
			texts[name] = "9"
		}
		for i := range w.fleet.Clusters {
			w.fleet.Clusters[i].Prune = object.PruneAlways
		}
		push()
		w.pass(4 * time.Hour)
		for _, m := range w.clusters {
			saves := m.saves
			w.restart(m)
			w.settle()
			w.pass(time.Hour)
			if !m.state.Applied(m.progress, w.git.Revision) || len(m.live) != len(w.fleet.Apps)+1 || m.saves != saves || !m.wake.IsZero() {
				t.Fatalf("in the end %s is %s, makes %d saves, and wakes at %s", m.name, m, m.saves-saves, m.wake)
			}
		}
	})
}
