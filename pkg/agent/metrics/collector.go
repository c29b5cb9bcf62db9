// Package metrics exports what an agent knows of its links to Prometheus. Series are made when they
// are scraped, from the facts of the link's status, so none outlives its link, namespace or reason.
package metrics

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/streams"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Collector holds the series of one replica's links.
type Collector struct {
	leading func() bool

	mu   sync.Mutex
	open map[*Series]bool
}

// New returns a collector with no links.
func New(leading func() bool) *Collector {
	return &Collector{leading: leading, open: map[*Series]bool{}}
}

// Facts is what the leader last saw of a link. Nothing in it changes afterwards.
type Facts struct {
	Config *contract.Link
	Status contract.LinkStatus
	Nodes  []*corev1.Node
}

// Series is one link's part of a Collector. It exports nothing before the first Set.
type Series struct {
	collector  *Collector
	streams    *streams.Streams
	startDelay prometheus.Histogram
	facts      atomic.Pointer[Facts]
}

// Open adds a link, until its Series is closed.
func (c *Collector) Open(config *contract.Link, relays *streams.Streams) *Series {
	s := &Series{collector: c, streams: relays, startDelay: prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:        "exclave_link_pod_start_delay_seconds",
		Help:        "The time that offloading added to a pod's start. Pods that were refused are left out.",
		ConstLabels: prometheus.Labels{"home": config.Home.Name, "host": config.Host.Name},
		Buckets:     []float64{0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60},
	})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[s] = true
	return s
}

// Close removes the link's series.
func (s *Series) Close() {
	s.collector.mu.Lock()
	defer s.collector.mu.Unlock()
	delete(s.collector.open, s)
}

// Set replaces the link's facts.
func (s *Series) Set(facts Facts) { s.facts.Store(&facts) }

// ObserveStartDelay counts one pod's start.
func (s *Series) ObserveStartDelay(added time.Duration) { s.startDelay.Observe(added.Seconds()) }

// Describe sends nothing, which makes this an unchecked collector: its series come and go.
func (c *Collector) Describe(chan<- *prometheus.Desc) {}

// Collect is for Prometheus.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	sink{out: out}.gauge("exclave_agent_leader", "1 if this replica holds the agent's Lease. Only that one exports links.", one(c.leading()))
	c.mu.Lock()
	open := slices.Collect(maps.Keys(c.open))
	c.mu.Unlock()
	for _, s := range open {
		if facts := s.facts.Load(); facts != nil {
			link := sink{out: out}.with("home", facts.Config.Home.Name).with("host", facts.Config.Host.Name)
			collectLink(link, facts)
			collectStreams(link, facts.Config, s.streams)
			s.startDelay.Collect(out)
		}
	}
}

// sink sends series that share some labels.
type sink struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (s sink) with(label, value string) sink {
	labels := prometheus.Labels{label: value}
	maps.Copy(labels, s.labels)
	return sink{s.out, labels}
}

func (s sink) gauge(name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, s.labels), prometheus.GaugeValue, value)
}

func (s sink) counter(name, help string, value int64) {
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, s.labels), prometheus.CounterValue, float64(value))
}

// timestamp sends nothing for a zero time.
func (s sink) timestamp(name, help string, at time.Time) {
	if !at.IsZero() {
		s.gauge(name, help, float64(at.Unix()))
	}
}

func one(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
