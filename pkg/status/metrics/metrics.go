// Package metrics exports a reconciler's status to Prometheus.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

// Collector reads the status of clusters when it is
// scraped, so a cluster that leaves Git leaves no stale series.
type Collector struct {
	// Statuses is the reconciler's.
	Statuses func() (decide.Poll, map[string]reconcile.ClusterStatus)
	// DroppedEvents counts the events that were never sent to Flux.
	DroppedEvents func() int64

	changes *prometheus.CounterVec
}

// New makes a collector, whose fields the caller sets before registering it.
func New() *Collector {
	return &Collector{DroppedEvents: func() int64 { return 0 }, changes: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "exclave_object_changes_total", Help: "Objects created, updated, deleted, found drifted and repaired.",
	}, []string{"cluster", "action"})}
}

// Count adds what a pass did.
func (m *Collector) Count(cluster string, changes []apply.Change) {
	for _, change := range changes {
		if change.Action != apply.Confirmed {
			m.changes.WithLabelValues(cluster, string(change.Action)).Inc()
		}
	}
}

// Describe sends nothing, which makes this an unchecked collector: its series come and go.
func (m *Collector) Describe(chan<- *prometheus.Desc) {}

// Collect is for Prometheus.
func (m *Collector) Collect(out chan<- prometheus.Metric) {
	m.changes.Collect(out)
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("exclave_events_dropped_total", "Events lost because the receiver fell behind.", nil, nil),
		prometheus.CounterValue, float64(m.DroppedEvents()))
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	}

	poll, statuses := m.Statuses()
	if !poll.Began.IsZero() {
		gauge("exclave_source_up", "1 if the last poll reached Git.", one(!poll.CutOff), nil)
		gauge("exclave_source_valid", "0 if the newest commit does not validate.", one(poll.CutOff || poll.Problem == ""), nil)
		gauge("exclave_source_last_poll_timestamp_seconds", "When the last finished poll began.", float64(poll.Began.Unix()), nil)
	}
	for name, known := range statuses {
		status, cluster := known.Status, prometheus.Labels{"cluster": name}
		gauge("exclave_cluster_info", "The revision that a cluster is on, and its status.", 1,
			prometheus.Labels{"cluster": name, "revision": known.Revision, "reason": string(status.Reason)})
		gauge("exclave_cluster_ready", "1 if a cluster is Ready on its revision.", one(status.Reason == state.Ready), cluster)
		gauge("exclave_cluster_suspended", "1 if a cluster is suspended.", one(status.Reason == state.Suspended), cluster)
		gauge("exclave_cluster_reachable", "1 if this reconciler reaches a cluster.", one(status.Reason != state.Unreachable), cluster)
		gauge("exclave_cluster_lease_held", "1 if this reconciler holds a cluster's Lease.", one(known.Held), cluster)
		gauge("exclave_cluster_behind", "1 if what is in Git is not in force in a cluster.", one(status.Behind != ""), cluster)
		gauge("exclave_cluster_drifted_objects", "Objects that differ from Git and have not been repaired.", float64(status.Drifted.Count), cluster)
		gauge("exclave_cluster_contested_objects", "Objects that another writer keeps changing.", float64(status.Contested.Count), cluster)
		gauge("exclave_cluster_held_objects", "Objects that have left Git and are not pruned.", float64(status.Held.Count), cluster)
	}
}

func one(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
