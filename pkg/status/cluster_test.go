package status

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// inGit is a fleet that gives the cluster "c" these Apps. A trailing "!" suspends one, and "!" alone the cluster.
func inGit(apps ...string) *fleet.Fleet {
	f := &fleet.Fleet{Clusters: []fleet.Cluster{{Meta: fleet.Meta{Name: "c"}}}}
	for _, app := range apps {
		name, suspend := strings.CutSuffix(app, "!")
		if name == "" {
			f.Clusters[0].Suspend = true
			continue
		}
		f.Apps = append(f.Apps, fleet.App{Meta: fleet.Meta{Name: name}, Overridable: fleet.Overridable{Suspend: &suspend}})
	}
	return f
}

// stored takes each App as "NAME=REASON".
func stored(manifests state.Reason, apps ...string) reading {
	head := state.Head{Status: state.Status{Reason: manifests}}
	for _, app := range apps {
		name, reason, _ := strings.Cut(app, "=")
		head.Apps = append(head.Apps, state.App{Name: name, Status: state.Status{Reason: state.Reason(reason)}})
	}
	return readingOf(state.Record{Exists: true, Head: head})
}

func summarized(count, notReady int, first ...object.Finding) reading {
	summary := state.AppSummary{Count: count, NotReady: state.Findings{Count: notReady, First: first}}
	return reading{extent: summaryOnly, head: state.Head{Status: state.Status{Reason: state.Ready}, AppSummary: summary}}
}

func TestAClusterIsReadyOnlyWithItsApps(t *testing.T) {
	unreachable := reading{head: state.Head{Status: state.Status{Reason: state.Unreachable}}}
	sickDB := object.Finding{Object: "db", Detail: "Unhealthy: Pod db: it crashes"}
	for name, test := range map[string]struct {
		read    reading
		git     *fleet.Fleet
		chosen  fleet.AppChoice
		want    string
		healthy bool
	}{
		"only manifests":            {stored("Ready"), inGit(), nil, "Ready", true},
		"all Ready":                 {stored("Ready", "web=Ready"), inGit("web"), nil, "Ready web=Ready", true},
		"a failure comes first":     {stored("Ready", "db=Waiting", "web=RolledBack"), inGit("db", "web"), nil, "RolledBack (App web, and 1 more not Ready) db=Waiting web=RolledBack", false},
		"the manifests come first":  {stored("ApplyFailed", "web=Unhealthy"), inGit("web"), nil, "ApplyFailed web=Unhealthy", false},
		"an App that is not stored": {stored("Ready", "web=Ready"), inGit("db", "web"), nil, "NotApplied (App db) db=NotApplied web=Ready", false},
		"an App that has left Git":  {stored("Ready", "web=PruneHeld"), inGit(), nil, "PruneHeld (App web) web=PruneHeld(left)", false},
		"suspended Apps":            {stored("Ready", "web=Progressing"), inGit("db!", "web!"), nil, "Ready db=Suspended web=Suspended", true},
		"a suspended cluster":       {stored("Ready", "web=Ready"), inGit("!", "db", "web"), nil, "Suspended db=Suspended web=Suspended", true},
		"no Git":                    {stored("Ready", "web=Unhealthy"), nil, nil, "Unhealthy (App web) web=Unhealthy", false},
		"unreachable":               {unreachable, inGit("web"), nil, "Unreachable", false},

		"--app leaves out the rest":   {stored("Unhealthy", "db=Unhealthy", "web=Ready"), inGit("db", "web"), fleet.AppChoice{"web"}, "Ready web=Ready", true},
		"--app manifests":             {stored("Ready", "db=Unhealthy"), inGit("db"), fleet.AppChoice{"manifests"}, "Ready", true},
		"--app where it does not go":  {stored("Unhealthy"), inGit(), fleet.AppChoice{"web"}, "left out", true},
		"--app in a refused cluster":  {stored("Refused", "web=Ready"), inGit("web"), fleet.AppChoice{"web"}, "Refused web=Ready", false},
		"--app out of reach":          {unreachable, inGit("web"), fleet.AppChoice{"web"}, "Unreachable", false},
		"another App is out of reach": {unreachable, inGit("db"), fleet.AppChoice{"web"}, "left out", true},

		"a Pull host":                   {summarized(2, 0), inGit("db", "web"), nil, "Ready", true},
		"a Pull host's failure":         {summarized(2, 1, sickDB), inGit("db", "web"), nil, "Unhealthy (App db) db=Unhealthy", false},
		"a Pull host that lacks an App": {summarized(1, 0), inGit("db", "web"), nil, "NotApplied (it has taken 1 of the 2 Apps that Git gives it)", false},
		"--app that a summary omits":    {summarized(2, 1, sickDB), inGit("db", "web"), fleet.AppChoice{"web"}, "Ready web=Ready", true},
		"--app that a summary cuts off": {summarized(2, 2, sickDB), inGit("db", "web"), fleet.AppChoice{"web"}, "Unknown (App web) web=Unknown", false},
	} {
		t.Run(name, func(t *testing.T) {
			c, shown := clusterOf("c", test.read, test.git, test.chosen)
			got, healthy := "left out", true
			if shown {
				got, healthy = describe(c), Fleet{Clusters: []Cluster{c}}.Healthy()
			}
			if got != test.want || healthy != test.healthy || c.Ready != (c.Reason == state.Ready) {
				t.Errorf("got %q, healthy %t, ready %t; want %q", got, healthy, c.Ready, test.want)
			}
		})
	}
}

func describe(c Cluster) string {
	var text strings.Builder
	text.WriteString(string(c.Reason))
	if c.Message != "" {
		text.WriteString(" (" + c.Message + ")")
	}
	for _, app := range c.Apps {
		fmt.Fprintf(&text, " %s=%s", app.Name, app.Reason)
		if app.LeftGit {
			text.WriteString("(left)")
		}
	}
	return text.String()
}

func TestHistoryNamesEachContentsCommit(t *testing.T) {
	release := func(revision, ref string) state.Release {
		return state.Release{AppVersion: state.AppVersion{Revision: revision, Ref: ref}}
	}
	read := stored("Ready", "new=Waiting", "web=Ready")
	read.head.History = []state.Release{release("sha256:dd", "")}
	read.head.Apps[1].History = []state.Release{release("main@sha1:bb", "cc"), release("main@sha1:aa", "")}
	for chosen, want := range map[string][]string{"": {"manifests ", "web cc", "web aa"}, "web": {"web cc", "web aa"}, "manifests": {"manifests "}} {
		var got []string
		for _, app := range historyOf("c", read, strings.Fields(chosen)).Apps {
			for _, release := range app.History {
				got = append(got, app.Name+" "+release.Commit)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("--app %q: %s", chosen, diff)
		}
	}
}
