// Package metrics exports a reconciler's status to Prometheus.
package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/status"
)

// Collector reads the status of clusters when it is
// scraped, so a cluster that leaves Git leaves no stale series.
type Collector struct {
	// Statuses is the reconciler's.
	Statuses func() (decide.Poll, map[string]reconcile.ClusterStatus)
	// DroppedEvents counts the events that were never sent to Flux.
	DroppedEvents func() int64

	changes, appChanges *prometheus.CounterVec
	// mu guards counted, the Apps that appChanges has series for.
	mu      sync.Mutex
	counted map[clusterApp]bool
}

type clusterApp struct{ cluster, app string }

// New makes a collector, whose fields the caller sets before registering it.
func New() *Collector {
	return &Collector{
		DroppedEvents: func() int64 { return 0 },
		changes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "exclave_object_changes_total", Help: "Objects created, updated, deleted, found drifted and repaired.",
		}, []string{"cluster", "action"}),
		appChanges: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "exclave_app_object_changes_total", Help: "An App's objects created, updated, deleted, found drifted and repaired.",
		}, []string{"cluster", "app", "action"}),
		counted: map[clusterApp]bool{},
	}
}

// Count adds what a pass did.
func (m *Collector) Count(cluster string, changes []apply.Change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, change := range changes {
		if change.Action == apply.Confirmed {
			continue
		}
		m.changes.WithLabelValues(cluster, string(change.Action)).Inc()
		if change.App != "" {
			m.appChanges.WithLabelValues(cluster, change.App, string(change.Action)).Inc()
			m.counted[clusterApp{cluster, change.App}] = true
		}
	}
}

// Describe sends nothing, which makes this an unchecked collector: its series come and go.
func (m *Collector) Describe(chan<- *prometheus.Desc) {}

// Collect is for Prometheus.
func (m *Collector) Collect(out chan<- prometheus.Metric) {
	m.changes.Collect(out)
	m.appChanges.Collect(out)
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("exclave_events_dropped_total", "Events lost because the receiver fell behind.", nil, nil),
		prometheus.CounterValue, float64(m.DroppedEvents()))
	poll, statuses := m.Statuses()
	if source := (gauges{out: out}); !poll.Began.IsZero() {
		source.set("exclave_source_up", "1 if the last poll reached Git.", one(!poll.CutOff))
		source.set("exclave_source_valid", "0 if the newest commit does not validate.", one(poll.CutOff || poll.Problem == ""))
		source.set("exclave_source_last_poll_timestamp_seconds", "When the last finished poll began.", float64(poll.Began.Unix()))
	}
	for name, cluster := range statuses {
		apps := status.StoredApps(cluster.Apps, nil)
		collectCluster(out, name, cluster, apps)
		for _, app := range apps {
			// What was last known of an App says nothing once its cluster is out of reach.
			if cluster.Status.Reason == state.Unreachable {
				app.Ready, app.Reason = false, state.Unreachable
			}
			collectApp(out, name, app)
		}
	}
	m.forgetRemovedApps(statuses)
}

// forgetRemovedApps drops the counters of Apps that have gone, once their last values have been scraped.
func (m *Collector) forgetRemovedApps(statuses map[string]reconcile.ClusterStatus) {
	present := map[clusterApp]bool{}
	for name, cluster := range statuses {
		for _, app := range cluster.Apps {
			present[clusterApp{name, app.Name}] = true
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for key := range m.counted {
		if !present[key] {
			m.appChanges.DeletePartialMatch(prometheus.Labels{"cluster": key.cluster, "app": key.app})
			delete(m.counted, key)
		}
	}
}

func collectCluster(out chan<- prometheus.Metric, name string, known reconcile.ClusterStatus, apps []status.App) {
	own, reason := known.Status, status.Overall(known.Status, apps, nil).Reason
	behind, drifted, contested, held := own.Behind != "", own.Drifted.Count, own.Contested.Count, own.Held.Count
	for _, app := range apps {
		behind, drifted, contested, held = behind || app.Behind != "", drifted+app.Drifted.Count, contested+app.Contested.Count, held+app.Held.Count
	}
	info := gauges{out, prometheus.Labels{"cluster": name, "revision": known.Revision, "reason": string(reason)}}
	info.set("exclave_cluster_info", "The revision that a cluster is on, and its status.", 1)
	g := gauges{out, prometheus.Labels{"cluster": name}}
	g.set("exclave_cluster_ready", "1 if a cluster is Ready on its revision.", one(reason == state.Ready))
	g.set("exclave_cluster_suspended", "1 if a cluster is suspended.", one(own.Reason == state.Suspended))
	g.set("exclave_cluster_reachable", "1 if this reconciler reaches a cluster.", one(own.Reason != state.Unreachable))
	g.set("exclave_cluster_lease_held", "1 if this reconciler holds a cluster's Lease.", one(known.Held))
	g.set("exclave_cluster_behind", "1 if what is in Git is not in force in a cluster.", one(behind))
	g.set("exclave_cluster_drifted_objects", "Objects that differ from Git and have not been repaired.", float64(drifted))
	g.set("exclave_cluster_contested_objects", "Objects that another writer keeps changing.", float64(contested))
	g.set("exclave_cluster_held_objects", "Objects that have left Git and are not pruned.", float64(held))
}

func collectApp(out chan<- prometheus.Metric, cluster string, app status.App) {
	info := gauges{out, prometheus.Labels{"cluster": cluster, "app": app.Name, "revision": app.Revision, "reason": string(app.Reason)}}
	info.set("exclave_app_info", "The revision that brought an App's content, and its status.", 1)
	g := gauges{out, prometheus.Labels{"cluster": cluster, "app": app.Name}}
	g.set("exclave_app_ready", "1 if an App is Ready.", one(app.Ready))
	g.set("exclave_app_suspended", "1 if an App is suspended.", one(app.Reason == state.Suspended))
	g.set("exclave_app_behind", "1 if an App's content in Git is not in force.", one(app.Behind != ""))
	g.set("exclave_app_drifted_objects", "An App's objects that differ from Git and have not been repaired.", float64(app.Drifted.Count))
	g.set("exclave_app_contested_objects", "An App's objects that another writer keeps changing.", float64(app.Contested.Count))
	g.set("exclave_app_held_objects", "An App's objects that have left Git and are not pruned.", float64(app.Held.Count))
}

// gauges sends gauges that share their labels.
type gauges struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (g gauges) set(name, help string, value float64) {
	g.out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, g.labels), prometheus.GaugeValue, value)
}

func one(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
