package build

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/must"
)

// pinnedFleet has clusters a, b and c, of which b and c are pinned.
type pinnedFleet struct {
	*gitserver.Server
	builder *Builder
	pinned  source.Pinned
}

func startPinnedFleet(t *testing.T) *pinnedFleet {
	server := gitserver.Start(t, gitserver.Options{})
	from, err := source.Open(server.URL, source.Options{})
	must.Succeed(t, err)
	return &pinnedFleet{server, New(Limits{}), from.Pinned(time.Minute)}
}

func (f *pinnedFleet) commit(t *testing.T, name string) string {
	return f.Commit(t, gitserver.Files{"web/a.yaml": configMap(name) + "data: {a: '${A}'}", "web.env": "A=" + name, "README.md": time.Now().String()})
}

func (f *pinnedFleet) pin(t *testing.T, b, c string) *Repository {
	f.Commit(t, gitserver.Files(withApp(
		fmt.Sprintf("variablesFiles: [web.env],\n  overrides: [{clusters: {names: [b]}, ref: %s},\n  {clusters: {names: [c]}, ref: %s}]", b, c),
		layout{"clusters/fleet.yaml": fleetOf("", "", "")})))
	r, err := f.builder.Load(t.Context(), f.Dir, "clusters", f.pinned)
	must.Succeed(t, err)
	t.Cleanup(func() { _ = r.Close() })
	if r.Fleet == nil {
		t.Fatal(r.Problems)
	}
	return r
}

func TestPromotion(t *testing.T) {
	f := startPinnedFleet(t)
	old, next := f.commit(t, "old"), f.commit(t, "next")
	f.Tag(t, "v2")
	first := f.pin(t, old, "v2")
	for cluster, want := range map[string]struct {
		content, commit string
		unlike          []string
	}{"a": {"next", "", []string{old}}, "b": {"old", old, []string{"", "v2"}}, "c": {"next", next, []string{old}}} {
		app := rendered(t, first, cluster).Apps[0]
		contains(t, appJSON(t, app), `"a":"`+want.content, `"name":"`+want.content)
		if app.Commit != want.commit || !slices.Equal(app.UnlikeRefs, want.unlike) {
			t.Errorf("%s is at %q, and unlike %q", cluster, app.Commit, app.UnlikeRefs)
		}
	}
	seen := map[*template]bool{}
	if built := newBuilds(f.builder, seen); built != "web web" || f.Fetches() != 2 {
		t.Errorf("built %q, with %d fetches", built, f.Fetches())
	}
	oldDir, tagDir := first.pins[old].checkout.Dir, first.pins["v2"].checkout.Dir

	second := f.pin(t, "v2", "v2")
	must.Succeed(t, first.Close())
	f.Stop()
	if app := rendered(t, second, "b").Apps[0]; app.Commit != next || app.UnlikeRefs != nil || newBuilds(f.builder, seen) != "" {
		t.Errorf("got %+v", app)
	}
	if _, err := os.Stat(oldDir); err == nil {
		t.Error("a checkout that no App names is kept")
	}
	must.Succeed(t, second.Close())
	if _, err := os.Stat(tagDir); err == nil {
		t.Error("a checkout outlives its fleets")
	}
}

func TestRefsThatCannotBeUsed(t *testing.T) {
	f := startPinnedFleet(t)
	empty := f.Commit(t, gitserver.Files{"README.md": ""})
	f.commit(t, "web")
	r := f.pin(t, "1234567", empty)
	missing, lacksPath := rendered(t, r, "b"), rendered(t, r, "c")
	contains(t, missing.AllProblems(), `clusters/apps.yaml:6:45: App "web": ref "1234567" does not exist`)
	contains(t, lacksPath.AllProblems(), `clusters/apps.yaml:5:14: App "web" at ref "`+empty+`": path: web does not exist`)
	if unlike := rendered(t, r, "a").Apps[0].UnlikeRefs; missing.TimedOut() || lacksPath.TimedOut() || len(unlike) != 2 {
		t.Errorf("unlike %q, and %v", unlike, missing.AllProblems())
	}
}

func TestARefIsTriedAgain(t *testing.T) {
	f := startPinnedFleet(t)
	old := f.commit(t, "old")
	f.commit(t, "next")
	r := f.pin(t, old, "v2")
	f.Stop()
	cutOff, unpinned := rendered(t, r, "b"), rendered(t, r, "a")
	contains(t, cutOff.AllProblems(), `ref "`+old+`" could not be read this time: `)
	if app := unpinned.Apps[0]; !cutOff.TimedOut() || !unpinned.TimedOut() || app.Objects == nil || app.UnlikeRefs != nil {
		t.Errorf("the cluster that follows the branch got %+v", app)
	}

	f.Restart(t)
	r.ForgetTimeouts(time.Now())
	contains(t, appJSON(t, rendered(t, r, "b").Apps[0]), "old")
	untagged := rendered(t, r, "c")
	if contains(t, untagged.AllProblems(), `ref "v2" does not exist as a tag`); !untagged.TimedOut() {
		t.Error("a tag that is pushed after its commit is never found")
	}
	f.Tag(t, "v2")
	r.ForgetTimeouts(time.Now())
	contains(t, appJSON(t, rendered(t, r, "c").Apps[0]), "next")
}
