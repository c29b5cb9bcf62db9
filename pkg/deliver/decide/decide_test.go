package decide

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

func many(count int) string {
	var texts []string
	for i := range count {
		texts = append(texts, fmt.Sprintf("c%02d=1", i))
	}
	return strings.Join(texts, " ")
}

// Each case begins with web=1 Ready in staging, and then in production.
func TestRollouts(t *testing.T) {
	suspend := func(w *world, suspended bool) { w.fleet.Clusters[0].Suspend = suspended }
	for name, test := range map[string]struct {
		do            func(*world)
		first, second string
	}{
		"a good commit":              {func(w *world) { w.commit("web=2") }, "Ready web=2", "Ready web=2"},
		"a failure stops at a wave":  {func(w *world) { w.commit("web=bad") }, "Unhealthy web=bad", "Ready web=1"},
		"so does a slow rollout":     {func(w *world) { w.commit("web=slow"); w.pass(testTimeout - time.Second) }, "Progressing web=slow", "Ready web=1"},
		"which fails in time":        {func(w *world) { w.commit("web=slow"); w.pass(testTimeout) }, "Unhealthy web=slow", "Ready web=1"},
		"a fix goes on":              {func(w *world) { w.commit("web=bad"); w.commit("web=3") }, "Ready web=3", "Ready web=3"},
		"a broken build is no prune": {func(w *world) { w.commit("broken") }, "BuildFailed web=1", "BuildFailed web=1"},
		"drift is repaired while a cluster waits": {func(w *world) {
			w.commit("web=bad")
			w.clusters[1].live["web"] = "web=edited"
			w.settle()
		}, "Unhealthy web=bad", "Ready web=1"},
		"another commit does not reset the health timer": {func(w *world) {
			w.commit("web=slow")
			w.pass(testTimeout / 2)
			w.commit("web=slow db=1")
			w.pass(testTimeout / 2)
		}, "Unhealthy db=1 web=slow", "Ready web=1"},
		"nor does another holder": {func(w *world) {
			w.commit("web=slow")
			w.pass(testTimeout / 2)
			w.restart(w.clusters[0])
			w.settle()
			w.pass(testTimeout / 2)
		}, "Unhealthy web=slow", "Ready web=1"},
		"a suspended cluster lets a revision pass": {func(w *world) { suspend(w, true); w.commit("web=2") }, "Suspended web=1", "Ready web=2"},
		"but not what failed there": {func(w *world) {
			w.commit("web=bad")
			suspend(w, true)
			w.commit("web=bad db=1")
		}, "Suspended web=bad", "Ready web=1"},
		"it catches up when it resumes": {func(w *world) {
			suspend(w, true)
			w.commit("web=2")
			suspend(w, false)
			w.commit("web=2")
		}, "Ready web=2", "Ready web=2"},
		"a Lost cluster holds nothing up": {func(w *world) {
			w.fleet.Clusters[0].State = fleet.Lost
			w.commit("web=bad")
		}, "Unhealthy web=bad", "Unhealthy web=bad"},
		"a removal":      {func(w *world) { w.commit("db=1") }, "Ready db=1", "Ready db=1"},
		"a mass removal": {func(w *world) { w.commit(many(11)); w.commit("") }, "PruneHeld " + many(11), "Ready " + many(11)},
		"a mass removal that is confirmed": {func(w *world) {
			w.commit(many(11))
			w.commit("")
			w.fleet.Clusters[0].Prune = object.PruneAlways
			w.commit("")
		}, "Ready", "PruneHeld " + many(11)},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "a-staging", "b-production")
			w.commit("web=1")
			test.do(w)
			w.expect(test.first, test.second)
		})
	}
}

func TestEachTransitionIsAnnouncedOnce(t *testing.T) {
	w := newWorld(t, "a")
	m := w.clusters[0]
	w.commit("web=1")
	w.commit("web=bad")
	w.restart(m)
	w.settle()
	w.commit("web=1")
	delete(m.live, "web")
	w.settle()
	if want := "Progressing ReconciliationSucceeded Progressing Unhealthy Progressing ReconciliationSucceeded DriftRepaired"; m.reasons() != want {
		t.Errorf("got %s", m.reasons())
	}
}

func TestStoredObjectsWaitAMomentForGit(t *testing.T) {
	w := newWorld(t, "a")
	m := w.clusters[0]
	w.commit("web=1")
	m.proposal, m.live["web"] = nil, "web=edited"
	w.restart(m)
	w.settle()
	w.expect("Ready web=edited")
	w.pass(gitGrace)
	w.expect("Ready web=1")
}

func TestDestroyedStateIsWrittenAgain(t *testing.T) {
	for _, observed := range []Observed{{News: state.Destroyed}, {ChunksLost: true}} {
		w := newWorld(t, "a")
		m := w.clusters[0]
		w.commit("web=1")
		m.stored, m.events = Stored{}, nil
		w.step(m, observed)
		if len(m.stored.Inventory.Entries) != 1 || m.stored.Head.Status.Notice != rewrittenNotice || m.reasons() != "StateDamaged ReconciliationSucceeded" {
			t.Errorf("it stores %+v, and announces %s", m.stored, m.reasons())
		}
	}
}

func TestALockoutHoldsLaterWaves(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.commit("web=1")
	retry := w.now.Add(time.Minute)
	w.step(w.clusters[0], Observed{Lockout: Lockout{State: "denied", RetryAt: retry}})
	if progress := w.clusters[0].progress; progress.Status.Reason != state.Refused || progress.Passed("r1", true) || w.clusters[0].wake != retry {
		t.Errorf("got %+v, to wake at %s", progress, w.clusters[0].wake)
	}
}

func TestWhenApplyIsDone(t *testing.T) {
	for _, test := range []struct {
		mode      Mode
		manifests string
		stopped   bool
		second    string
	}{
		{UntilHealthy, "web=1", true, "Ready web=1"},
		{UntilHealthy, "web=slow", false, "Waiting"},
		{UntilHealthy, "web=bad", true, "Waiting"},
		{UntilHealthy, "broken", true, "BuildFailed"},
		{UntilWritten, "web=slow", true, "Progressing web=slow"},
	} {
		w := newWorld(t, "a", "b")
		w.mode = test.mode
		w.restart(w.clusters[0])
		w.restart(w.clusters[1])
		w.commit(test.manifests)
		for _, m := range w.clusters {
			if (m.stopped != nil) != test.stopped || w.clusters[1].String() != test.second {
				t.Errorf("%+v: %s is %s, and stopped is %v", test, m.name, m, m.stopped)
			}
		}
	}
}

// The model itself checks that nothing is written before it is stored or while it is suspended.
func TestAnyHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, "a", "b", "c")
		pick := func(t *rapid.T) int { return rapid.IntRange(0, 2).Draw(t, "cluster") }
		manifests := rapid.SampledFrom([]string{"web=1", "web=2 db=1", "db=2", "web=bad", "web=slow db=1", "broken", many(12), ""})
		last, suspendedOnce := "", false
		t.Repeat(map[string]func(*rapid.T){
			"commit": func(t *rapid.T) { last = manifests.Draw(t, "manifests"); w.commit(last) },
			"suspend or resume": func(t *rapid.T) {
				c := &w.fleet.Clusters[pick(t)]
				c.Suspend, suspendedOnce = !c.Suspend, true
				w.commit(last)
			},
			"hand over": func(t *rapid.T) { w.restart(w.clusters[pick(t)]); w.settle() },
			"wait":      func(t *rapid.T) { w.pass(time.Duration(rapid.IntRange(1, 400).Draw(t, "seconds")) * time.Second) },
			"drift":     func(t *rapid.T) { delete(w.clusters[pick(t)].live, "db"); w.settle() },
			"": func(t *rapid.T) {
				for i, m := range w.clusters {
					live := m.String()
					if i > 0 && !suspendedOnce && (strings.Contains(live, "bad") || strings.Contains(live, "slow")) {
						t.Fatalf("what never was Ready reached %s: %s", m.name, live)
					}
					if m.progress.Status.Reason == state.Ready && (strings.Contains(live, "bad") || strings.Contains(live, "slow")) {
						t.Fatalf("%s is %s", m.name, live)
					}
					if strings.Contains(live, "c00") != strings.Contains(live, "c11") {
						t.Fatalf("%s lost part of a mass removal: %s", m.name, live)
					}
				}
			},
		})

		for i := range w.fleet.Clusters {
			w.fleet.Clusters[i].Suspend, w.fleet.Clusters[i].Prune = false, object.PruneAlways
		}
		w.commit("web=9")
		w.pass(time.Minute)
		w.expect("Ready web=9", "Ready web=9", "Ready web=9")
		for _, m := range w.clusters {
			writes, saves := m.writes, m.saves
			w.restart(m)
			w.pass(time.Hour)
			w.settle()
			if m.writes != writes || m.saves != saves || !m.wake.IsZero() {
				t.Fatalf("at rest, a new holder of %s made %d writes and %d saves, and wakes at %s", m.name, m.writes-writes, m.saves-saves, m.wake)
			}
		}
	})
}
