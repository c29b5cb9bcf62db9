package apply

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// App says how the objects of one App are kept.
type App struct {
	Drift fleet.Drift
	Prune object.PruneMode
	// Checks judge the health of their kinds. With SkipHealth, whatever is written is
	// healthy, apart from a hook that has failed and a step that later ones wait for.
	Checks     []fleet.HealthCheck
	SkipHealth bool
	// Account, if set, makes every write, deletion and lookup.
	Account fleet.Account
	// Namespace, if set, is created when a write finds it missing. It joins no inventory.
	Namespace string
	// Paused objects are not written, repaired or pruned.
	Paused bool
	// RolledBack turns sync waves and hook phases off. What runs to completion then
	// belongs to the content that failed, and does not count towards health.
	RolledBack bool
	// Unordered only turns them off, so that a step which has failed does not keep a revert out.
	// Helm's hooks keep their order among themselves.
	Unordered bool
	// Takeover is set while the App takes a release over from Helm, whose fields then become Exclave's.
	Takeover Takeover
}

// appState is an App as the last Want gave it. Watches read ignore and checks, which never change.
type appState struct {
	App
	// client acts as the App's account, if it has one.
	client *kube.Client
	ignore ignoreRules
	checks map[schema.GroupKind]*healthCheck

	namespace namespaceCreator
	// ordered is the objects that go in steps. It is empty unless there are two steps or more.
	ordered []*tracked
	// writtenIsEnough lets Helm's hooks follow objects that are not healthy yet, as they do without its --wait.
	writtenIsEnough bool
	// awaitsPruning holds its PostSync hooks until its leftovers have had their turn.
	awaitsPruning bool
	// blocker is the object that the held ones wait for, if they wait for one.
	blocker   *tracked
	unhealthy unhealthySet
	diagnosis diagnosis
	// helmHooks is in their order. cleanup is the failure to delete one of them, which is uncleaned.
	helmHooks []*tracked
	cleanup   retry
	uncleaned object.Ref
}

func (app *appState) hasAccount() bool { return app.Account != (fleet.Account{}) }

func (app *appState) reportsDrift() bool { return app.Drift.Mode == fleet.DriftReport }

// setApps makes the state of each App. Apps share what is costly to make, with each other and with their earlier states.
func (a *Applier) setApps(apps map[string]App) {
	previous := a.apps
	clients, checks := map[fleet.Account]*kube.Client{{}: a.client}, map[fleet.HealthCheck]*healthCheck{}
	for _, old := range previous {
		clients[old.Account] = old.client
		for _, check := range old.checks {
			checks[check.source] = check
		}
	}
	ignores := map[string]ignoreRules{}
	a.apps = make(map[string]*appState, len(apps))
	for name, settings := range apps {
		if clients[settings.Account] == nil {
			clients[settings.Account] = a.client.Impersonating(settings.Account.Namespace, settings.Account.Name)
		}
		app := &appState{App: settings, client: clients[settings.Account], checks: map[schema.GroupKind]*healthCheck{}}
		if len(settings.Drift.Ignore) > 0 {
			key, _ := json.Marshal(settings.Drift.Ignore) // Rules are plain data.
			if ignores[string(key)] == nil {
				ignores[string(key)] = compileIgnore(settings.Drift.Ignore)
			}
			app.ignore = ignores[string(key)]
		}
		for _, source := range settings.Checks {
			if checks[source] == nil {
				checks[source] = compileCheck(source)
			}
			app.checks[schema.FromAPIVersionAndKind(source.APIVersion, source.Kind).GroupKind()] = checks[source]
		}
		if old := previous[name]; old != nil && old.Account == app.Account {
			app.diagnosis = old.diagnosis
		}
		a.apps[name] = app
	}
}

// app pauses an App that Want was not given, since its account is not known.
func (a *Applier) app(name string) *appState {
	if a.apps[name] == nil {
		a.apps[name] = &appState{App: App{Paused: true}, client: a.client}
	}
	return a.apps[name]
}
