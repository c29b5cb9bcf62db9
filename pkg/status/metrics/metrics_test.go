package metrics

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/test/must"
)

// scrape returns each series as "NAME LABEL-VALUES... VALUE".
func scrape(t *testing.T, registry *prometheus.Registry) (series []string) {
	families, err := registry.Gather()
	must.Succeed(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			var line strings.Builder
			line.WriteString(family.GetName())
			for _, label := range metric.GetLabel() {
				line.WriteString(" " + label.GetValue())
			}
			series = append(series, fmt.Sprint(line.String(), " ", metric.GetGauge().GetValue()+metric.GetCounter().GetValue()))
		}
	}
	return series
}

func TestAppsHaveSeriesWhileTheyExist(t *testing.T) {
	var cluster reconcile.ClusterStatus
	cluster.Status.Reason = state.Ready
	cluster.Apps = []state.App{
		{Name: "db", Status: state.Status{Reason: state.Ready}},
		{Name: "web", Version: state.AppVersion{Revision: "r1"}, Status: state.Status{Reason: state.RolledBack, Behind: "it failed", Drifted: state.Findings{Count: 2}}},
	}
	m, registry := New(), prometheus.NewRegistry()
	m.Statuses = func() (decide.Poll, map[string]reconcile.ClusterStatus) {
		return decide.Poll{}, map[string]reconcile.ClusterStatus{"hq": cluster}
	}
	must.Succeed(t, registry.Register(m))
	m.Count("hq", []apply.Change{{Action: apply.Created}, {App: "web", Action: apply.Created}, {App: "web", Action: apply.Confirmed}})
	series := scrape(t, registry)
	for _, want := range []string{
		"exclave_app_ready db hq 1", "exclave_app_ready web hq 0", "exclave_app_info web hq RolledBack r1 1", "exclave_app_behind web hq 1",
		"exclave_cluster_ready hq 0", "exclave_cluster_drifted_objects hq 2",
		"exclave_object_changes_total created hq 2", "exclave_app_object_changes_total created web hq 1",
	} {
		if !slices.Contains(series, want) {
			t.Errorf("want %q in %q", want, series)
		}
	}

	cluster.Apps = cluster.Apps[:1]
	scrape(t, registry)
	if series = scrape(t, registry); strings.Contains(strings.Join(series, " "), "web") || !slices.Contains(series, "exclave_cluster_ready hq 1") {
		t.Errorf("after web has gone: %q", series)
	}
}
