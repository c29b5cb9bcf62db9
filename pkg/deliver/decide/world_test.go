package decide

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

const testTimeout = 5 * time.Minute

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// world is a model of a fleet, which takes Decide's actions. Its clusters are in waves 0, 1 and so on.
// At each action it checks what must always hold.
type world struct {
	t       failer
	now     time.Time
	mode    Mode
	git     Git
	commits int
	fleet   fleet.Fleet
	// texts holds each App's objects, by App and then by the ref or cluster that has others than "".
	texts map[string]map[string]string
	// only is the Apps that a new holder works on.
	only     []string
	clusters []*model
	// releases names the release of each App that is a chart.
	releases map[string]string
	// crashIn counts down the actions until a holder dies in place of taking one.
	crashIn int
	// whileSaving, if set, is what else happens while a cluster's state is stored.
	whileSaving func(*model)
}

// model is one cluster, and the holder of its Lease.
type model struct {
	name     string
	state    State
	proposal *Proposal
	wake     time.Time
	stored   Stored
	progress Progress
	// live holds each object's text by name. A text with "slow" never becomes healthy, and one with "bad" fails.
	live   map[string]string
	events []notify.Event
	// apps is what the applier was last told.
	apps map[string]apply.App
	// sick names an object that fails whatever its text.
	sick string
	// log lists the texts that were written, and the names that were deleted, in order.
	log     []string
	writes  int
	saves   int
	stopped *Stop
	charts
}

func newWorld(t failer, names ...string) *world {
	w := &world{t: t, releases: map[string]string{}, texts: map[string]map[string]string{}, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), fleet: fleet.Fleet{Meta: fleet.Meta{Name: "fleet"}}}
	for wave, name := range names {
		w.fleet.Clusters = append(w.fleet.Clusters, fleet.Cluster{Meta: fleet.Meta{Name: name}, Wave: wave, State: fleet.Active, Prune: object.PruneGuarded})
		w.clusters = append(w.clusters, &model{name: name, live: map[string]string{}, stored: Stored{Salt: state.Salt(name)}})
		w.restart(w.clusters[wave])
	}
	return w
}

// restart gives a cluster a new holder, which knows only what was stored.
func (w *world) restart(m *model) {
	config := Config{Fleet: "fleet", Cluster: m.name, Identity: "me", Began: w.now, Mode: w.mode, Apps: w.only, LastWave: len(w.fleet.Clusters), HealthTimeout: testTimeout}
	m.state, m.stopped = Start(config, Loaded{Stored: m.stored}, Announcer{Cluster: m.name}), nil
	m.finished, m.stalled = Finished{}, nil
}

// objectsOf reads "web=1 db=bad" as two objects and their texts.
func objectsOf(texts string) (objects []object.Object) {
	for text := range strings.FieldsSeq(texts) {
		name, _, _ := strings.Cut(text, "=")
		o := object.Object{APIVersion: "v1", Kind: "ConfigMap", Name: name, JSON: []byte(text)}
		switch name {
		case "claim":
			o.Kind = "PersistentVolumeClaim"
		case "binding":
			o.APIVersion, o.Kind = "rbac.authorization.k8s.io/v1", "RoleBinding"
		case "job":
			o.APIVersion, o.Kind = "batch/v1", "Job"
		}
		objects = append(objects, o)
	}
	return objects
}

func buildOf(app, texts string) Build {
	if strings.Contains(texts, "broken") {
		return Build{Failure: "it does not build", Mentions: func(name string) bool { return strings.Contains(texts, name+"=") }, LacksSource: strings.Contains(texts, "source")}
	}
	objects := objectsOf(texts)
	for i := range objects {
		objects[i].App = app
	}
	return Build{Objects: objects}
}

// commit proposes the same manifests to each cluster, with the fleet as it is now. "broken" does not build.
func (w *world) commit(manifests string) {
	w.commits++
	w.git = Git{Poll: Poll{Began: w.now}, Revision: fmt.Sprint("r", w.commits)}
	f := w.fleet
	f.Clusters, f.Apps = slices.Clone(f.Clusters), slices.Clone(f.Apps)
	for i, m := range w.clusters {
		m.proposal = &Proposal{Revision: w.git.Revision, Fleet: &f, Cluster: &f.Clusters[i], Built: true, Build: buildOf("", manifests)}
		for _, app := range f.AppsIn(m.name) {
			texts := w.texts[app.Name]
			text := cmp.Or(texts[m.name], texts[app.Ref])
			proposed := ProposedApp{Name: app.Name, Ref: app.Ref, Settings: app.AppSettings, Build: buildOf(app.Name, text)}
			if name := w.releases[app.Name]; name != "" && proposed.Failure == "" {
				proposed.Build = chartOf(app.Name, name, text)
			}
			for ref, other := range texts {
				if other != texts[app.Ref] {
					proposed.UnlikeRefs = append(proposed.UnlikeRefs, ref)
				}
			}
			m.proposal.Apps = append(m.proposal.Apps, proposed)
		}
	}
	w.settle()
}

// settle wakes each cluster until none has news for another.
func (w *world) settle() {
	for range 50 {
		news := false
		for _, m := range slices.Backward(w.clusters) {
			before, finished := m.progress, m.finished
			m.finished = Finished{}
			w.step(m, Observed{Finished: finished})
			news = news || !reflect.DeepEqual(before, m.progress) || len(m.finished.Rendered)+len(m.finished.Retired) > 0
		}
		if !news {
			return
		}
	}
	w.t.Fatalf("the fleet does not settle")
}

// pass lets time go by. A cluster is woken only when it asked to be, or another has news.
func (w *world) pass(duration time.Duration) {
	for end := w.now.Add(duration); w.now.Before(end); {
		next, due := end, false
		for _, m := range w.clusters {
			if !m.wake.IsZero() && !m.wake.After(next) {
				next, due = m.wake, true
			}
		}
		if due && !next.After(w.now) {
			w.t.Fatalf("a cluster asks to wake at %s, and it is %s", next, w.now)
		}
		w.now = next
		if due {
			w.settle()
		}
	}
}

func (w *world) peer(name string) Progress {
	m := w.clusters[slices.IndexFunc(w.clusters, func(m *model) bool { return m.name == name })]
	progress := m.progress
	if m.proposal != nil && m.proposal.Cluster.Suspend {
		progress.Review = ReviewOf(m.stored, m.proposal)
	}
	return progress
}

func (w *world) step(m *model, observed Observed) {
	for calls := 0; m.stopped == nil; calls++ {
		if calls > 20 {
			w.t.Fatalf("%s: deciding does not end", m.name)
		}
		observed.Git, observed.Peer = w.git, w.peer
		observed.RolledBack = nil
		for _, other := range w.clusters {
			if len(other.progress.OwnRollbacks()) > 0 {
				observed.RolledBack = append(observed.RolledBack, other.name)
			}
		}
		before := fingerprint(m.state)
		decision := Decide(m.state, m.proposal, observed, w.now)
		if after := fingerprint(m.state); after != before {
			w.t.Fatalf("%s: Decide changed its argument\nfrom %s\nto   %s", m.name, before, after)
		}
		m.state, m.wake, observed = decision.State, decision.Wake, Observed{Lockout: observed.Lockout}
		for _, action := range decision.Actions {
			if w.crashIn--; w.crashIn == 0 {
				w.restart(m)
				w.step(m, Observed{})
				return
			}
			observed.Result = w.do(m, action)
		}
		if observed.Result == nil {
			return
		}
	}
}

// fingerprint shows whatever a state shares with its copies.
func fingerprint(s State) string {
	text, _ := json.Marshal(struct {
		Apps    []state.App
		History []state.Release
	}{s.Head.Apps, s.Head.History})
	for i := range s.apps {
		text = fmt.Append(text, s.apps[i].Name, s.apps[i].Status.Reason, s.apps[i].Current, s.apps[i].announced, s.apps[i].Chart, s.apps[i].rendering.task)
	}
	for _, entry := range s.Inventory.Entries {
		text = fmt.Append(text, entry.App, entry.Name, entry.AppliedHash, entry.Keep)
	}
	return string(fmt.Append(text, s.Inventory.Leftovers, len(s.Inventory.Previous), s.Salt.Digest(s.Inventory.Staged), s.Head.Settings, s.Head.HealthTimers))
}

func (w *world) do(m *model, action Action) Result {
	switch action := action.(type) {
	case Screen:
		return Screened{action.Next}
	case Converge:
		return w.converge(m, action)
	case Save:
		if !action.Objects && (!action.Inventory.SameObjects(m.stored.Inventory) || !reflect.DeepEqual(action.Inventory.Staged, m.stored.Inventory.Staged)) {
			w.t.Fatalf("%s: changed objects are saved as if they were not", m.name)
		}
		m.stored.Head, m.stored.Inventory = action.Head, action.Inventory
		m.saves++
		if w.whileSaving != nil {
			w.whileSaving(m)
		}
		return Saved{}
	case Render:
		m.render(action.Request)
	case Retire:
		w.retire(m, action)
	case Pause:
		m.apps = nil
	case Publish:
		m.progress = action.Progress
	case Announce:
		m.events = append(m.events, action.Event)
	case Stop:
		m.stopped, m.progress.Final = &action, true
	}
	return nil
}

func (w *world) converge(m *model, action Converge) Converged {
	if !action.Inventory.SameObjects(m.stored.Inventory) {
		w.t.Fatalf("%s: objects are written before they are stored", m.name)
	}
	if m.state.Head.Settings.Suspend {
		w.t.Fatalf("%s: it is written to while it is suspended", m.name)
	}
	if action.Apps != nil {
		m.apps = action.Apps
	}
	action.Apps = m.apps
	result := Converged{Result: apply.Result{Hashes: object.Hashes{}}, Summaries: map[string]apply.Summary{}}
	held := w.runHooks(m, action, &result)
	for _, entry := range action.Inventory.Entries {
		app, known := action.Apps[entry.App]
		if !known {
			w.t.Fatalf("%s: %s belongs to the unknown App %q", m.name, entry.Name, entry.App)
		}
		if app.Paused || entry.Lost || isHookInForce(entry.Object) || held[entry.App] && entry.AppliedHash == 0 {
			continue
		}
		text := string(entry.JSON)
		if m.live[entry.Name] != text {
			change := apply.Change{Ref: entry.Ref(), App: entry.App, Action: apply.Repaired}
			if entry.AppliedHash == 0 {
				change.Action = apply.Updated
			}
			m.live[entry.Name], m.writes, result.Changes = text, m.writes+1, append(result.Changes, change)
			m.log = append(m.log, text)
		}
		hash := object.AppliedHash(crc32.ChecksumIEEE(entry.JSON) | 1)
		if entry.AppliedHash != hash {
			result.Hashes[entry.Identity()] = hash
		}
		if bad := strings.Contains(text, "bad") || entry.Name == m.sick; (bad || strings.Contains(text, "slow")) && !app.SkipHealth {
			finding := object.Finding{Object: entry.Ref().String(), Detail: text}
			summary := result.Summaries[entry.App]
			summary.Unhealthy, summary.FirstUnhealthy, summary.Stalled = summary.Unhealthy+1, finding, summary.Stalled || bad
			result.Summaries[entry.App] = summary
			if entry.App == "" {
				result.Unhealthy = append(result.Unhealthy, apply.UnhealthyObject{Finding: finding, AppliedHash: hash})
			}
		}
	}
	plan := action.Inventory.DecidePrune(func(app string) object.PruneMode { return action.Apps[app].Prune })
	for _, l := range action.Inventory.Leftovers {
		if action.Apps[l.App].Paused || held[l.App] {
			continue
		}
		d := &apply.PruneResult{Leftover: l, State: apply.Released}
		if i := slices.IndexFunc(plan.Held, func(h object.Held) bool { return h.Ref == l.Ref }); i >= 0 {
			d.State, d.Why, d.Mass = apply.Kept, plan.Held[i].Why, plan.Held[i].Mass
		} else if slices.Contains(plan.Delete, l.Ref) {
			d.State, d.Deleted, d.Pruned = apply.Gone, true, object.Pruned{Ref: l.Ref, At: w.now}
			if m.live[l.Name] != "" {
				m.writes, m.log = m.writes+1, append(m.log, "-"+l.Name)
			}
			delete(m.live, l.Name)
		}
		result.Pruned = append(result.Pruned, d)
	}
	return result
}

// String is the cluster's reason, its live objects and each App that is not Ready, as in "Ready db=1 web=1 shop:Waiting".
func (m *model) String() string {
	words := append([]string{string(m.progress.Status.Reason)}, slices.Sorted(maps.Values(m.live))...)
	for _, app := range m.progress.Apps {
		if app.Status.Reason != state.Ready {
			words = append(words, app.Name+":"+string(app.Status.Reason))
		}
	}
	return strings.Join(words, " ")
}

func (w *world) expect(clusters ...string) {
	w.t.Helper()
	for i, want := range clusters {
		if m := w.clusters[i]; m.String() != want {
			w.t.Fatalf("%s is %q (%s; %s), want %q", m.name, m, m.progress.Doing(), m.stored.Head.AppSummary.NotReady, want)
		}
	}
}

func (m *model) reasons() string {
	var reasons []string
	for _, event := range m.events {
		reasons = append(reasons, strings.TrimPrefix(event.App+":"+event.Reason, ":"))
	}
	return strings.Join(reasons, " ")
}
