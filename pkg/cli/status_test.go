package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/status"
)

func appWith(name, revision string, reason state.Reason, message string) status.App {
	return status.App{Name: name, Revision: revision, Status: state.Status{Reason: reason, Message: message}}
}

func clusterWith(name string, apps ...status.App) status.Cluster {
	overall := status.Overall(state.Status{Reason: state.Ready, Written: true}, apps, nil)
	return status.Cluster{Name: name, Revision: "r2", Status: overall, Apps: apps}
}

func expectText(t *testing.T, got, want string) {
	t.Helper()
	if diff := gocmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Errorf("%s\n%s", diff, got)
	}
}

func TestStatusText(t *testing.T) {
	db, web := appWith("db", "r1", state.Ready, ""), appWith("web", "r2", state.Ready, "")
	pinned := status.App{Name: "web", Revision: "r1", Ref: strings.Repeat("ab", 20), Status: state.Status{Reason: state.Ready}}
	broken := appWith("web", "r1", state.RolledBack, "Pod web: \x1b[2J")
	broken.Drifted = state.Abridge([]object.Finding{{Object: "ConfigMap a", Detail: "data"}, {Object: "ConfigMap b", Detail: "data"}})
	waiting := appWith("db", "", state.Waiting, "for operator")
	waiting.Behind = waiting.Message
	pull := func(name string) status.Cluster {
		c := clusterWith(name, waiting)
		c.Via, c.AppSummary = "hq", state.AppSummary{Count: 5, NotReady: state.Findings{Count: 2, First: make([]object.Finding, 1)}}
		return c
	}
	many := []status.App{appWith("a", "r1", state.Unhealthy, "")}
	for i := range 500 {
		many = append(many, appWith(fmt.Sprintf("app-%03d", i), fmt.Sprint("r", i%2), state.Ready, ""))
	}
	for name, test := range map[string]struct {
		clusters []status.Cluster
		want     string
	}{
		"only manifests": {[]status.Cluster{clusterWith("hq")}, `
CLUSTER  REVISION  READY  DRIFT  HELD BY  SINCE  WHY
hq       r2        True   none   -        -
`},
		"an App is shown once where it is alike": {[]status.Cluster{clusterWith("a", db, web), clusterWith("b", db, web), clusterWith("c", db, pinned), clusterWith("d", db, broken), clusterWith("e", db)}, `
CLUSTER  REVISION  READY  DRIFT      HELD BY  SINCE  WHY
a        r2        True   none       -        -
b        r2        True   none       -        -
c        r2        True   none       -        -
d        r2        False  2 objects  -        -      RolledBack: App web
e        r2        True   none       -        -

APP  CLUSTERS            REVISION           READY  SINCE  WHY
db   a, b, c and 2 more  r1                 True   -
web  a, b                r2                 True   -
web  c                   abababab (pinned)  True   -
web  d                   r1                 False  -      RolledBack: Pod web: \x1b[2J

web in d: drift: ConfigMap a: data (and 1 more)
web in d: drifted: ConfigMap a, ConfigMap b
`},
		"many Ready Apps share a line": {[]status.Cluster{clusterWith("a", many...), clusterWith("b", many...)}, `
CLUSTER  REVISION  READY  DRIFT  HELD BY  SINCE  WHY
a        r2        False  none   -        -      Unhealthy: App a
b        r2        False  none   -        -      Unhealthy: App a

APP                            CLUSTERS  REVISION   READY  SINCE  WHY
a                              a, b      r1         False  -      Unhealthy
app-000, app-001 and 498 more  a, b      (several)  True   -
`},
		"Pull hosts": {[]status.Cluster{pull("a"), pull("b")}, `
CLUSTER  REVISION  READY  DRIFT  HELD BY   SINCE  WHY
a        r2        False  none   (via hq)  -      Waiting: App db
b        r2        False  none   (via hq)  -      Waiting: App db

APP       CLUSTERS  REVISION  READY  SINCE  WHY
db        a, b      -         False  -      Waiting: for operator
(3 Apps)  a, b      -         True   -      Ready or suspended
(1 App)   a, b      -         False  -      not Ready; name the cluster with --cluster to see why
`},
	} {
		t.Run(name, func(t *testing.T) {
			var text strings.Builder
			printStatus(&text, status.Fleet{Source: "repo", Clusters: test.clusters})
			expectText(t, strings.TrimPrefix(text.String(), "repo\n\n"), test.want)
		})
	}
}

func TestHistoryText(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	good, bad := state.AppVersion{Revision: "main@sha1:" + strings.Repeat("a", 40)}, state.AppVersion{Revision: "r2", Ref: strings.Repeat("b", 40)}
	var text strings.Builder
	printHistory(&text, []status.ClusterHistory{{Cluster: "hq", Apps: []status.AppHistory{{Name: "web", History: []status.Release{
		{Release: state.Release{AppVersion: good, At: at, Outcome: state.Ready, Restored: true}},
		{Release: state.Release{AppVersion: bad, At: at.Add(-time.Hour), Outcome: state.RolledBack, Message: "Pod web:\nit crashes"}},
	}}}}})
	expectText(t, text.String(), `
CLUSTER  APP  REVISION            TIME                  OUTCOME     WHY
hq       web  main@sha1:aaaaaaaa  2026-01-02T03:04:05Z  Ready       put back by a rollback
hq       web  bbbbbbbb (pinned)   2026-01-02T02:04:05Z  RolledBack  Pod web:\nit crashes
`)
}
