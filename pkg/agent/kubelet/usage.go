package kubelet

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	dto "github.com/prometheus/client_model/go"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
)

const (
	// scrapeTimeout is under the ten seconds that metrics-server waits, so that one
	// dead host node does not cost it the others.
	scrapeTimeout = 8 * time.Second
	maxScrape     = 16 << 20

	containerCPU    = "container_cpu_usage_seconds_total"
	containerMemory = "container_memory_working_set_bytes"
)

// usage reports the link's pods' resource metrics under their home names. A
// virtual node's own are the sum of its pods'.
type usage struct {
	// scrape opens a host node's /metrics/resource.
	scrape func(ctx context.Context, hostNode string) (io.ReadCloser, error)

	mu sync.Mutex
	// counted holds each container's latest CPU sample, by home pod.
	counted map[types.UID]map[string]*dto.Metric
	// spent is each virtual node's CPU time, which must not fall when a pod leaves.
	spent map[string]float64
}

// of returns a virtual node's metrics, or the whole link's for "". When only
// some host nodes fail, it returns the rest beside the error.
func (u *usage) of(ctx context.Context, node string, all []link.Pair) (families, error) {
	homes := map[types.NamespacedName]*cluster.Pod{}
	hostNodes := map[string]bool{}
	for _, p := range all {
		if p.Host.NodeName != "" && !p.Host.Finished && (node == "" || node == p.Home.NodeName) {
			homes[types.NamespacedName{Namespace: p.Host.Namespace, Name: p.Host.Name}] = p.Home
			hostNodes[p.Host.NodeName] = true
		}
	}
	scraped, err := u.scrapeAll(ctx, slices.Sorted(maps.Keys(hostNodes)))
	if err != nil && len(scraped) == 0 {
		return nil, err
	}

	u.mu.Lock()
	defer u.mu.Unlock()
	u.forgetAllBut(all)
	report, memory, failed := families{}, 0.0, 0.0
	for _, scrape := range scraped {
		for name, family := range scrape {
			for _, metric := range family.Metric {
				home := rename(metric, homes)
				if home == nil {
					continue
				}
				report.add(name, family.GetType(), metric)
				switch name {
				case containerCPU:
					u.count(home, metric)
				case containerMemory:
					memory += metric.GetGauge().GetValue()
				}
			}
		}
	}
	// metrics-server takes a zero for a missing value, and would drop an idle node.
	cpu, memory, now := max(u.spentOn(node), 1e-6), max(memory, 1), time.Now().UnixMilli()
	if err != nil {
		failed = 1
	}
	report.add("node_cpu_usage_seconds_total", dto.MetricType_COUNTER, &dto.Metric{Counter: &dto.Counter{Value: &cpu}, TimestampMs: &now})
	report.add("node_memory_working_set_bytes", dto.MetricType_GAUGE, &dto.Metric{Gauge: &dto.Gauge{Value: &memory}, TimestampMs: &now})
	report.add("resource_scrape_error", dto.MetricType_GAUGE, &dto.Metric{Gauge: &dto.Gauge{Value: &failed}})
	return report, err
}

// rename gives a metric its home pod's names, and returns that pod. It returns
// nil for a metric of any other pod, or of none.
func rename(metric *dto.Metric, homes map[types.NamespacedName]*cluster.Pod) *cluster.Pod {
	namespace, name := label(metric, "namespace"), label(metric, "pod")
	home := homes[types.NamespacedName{Namespace: namespace.GetValue(), Name: name.GetValue()}]
	if home != nil {
		namespace.Value, name.Value = &home.Namespace, &home.Name
	}
	return home
}

// count adds what a container has used since its last sample to its node's CPU time.
func (u *usage) count(home *cluster.Pod, sample *dto.Metric) {
	if u.counted[home.UID] == nil {
		u.counted[home.UID] = map[string]*dto.Metric{}
	}
	container := label(sample, "container").GetValue()
	last := u.counted[home.UID][container]
	if sample.GetTimestampMs() < last.GetTimestampMs() {
		return
	}
	used := sample.GetCounter().GetValue()
	// A counter that fell belongs to a container that was restarted.
	if before := last.GetCounter().GetValue(); before <= used {
		used -= before
	}
	u.spent[home.NodeName] += used
	u.counted[home.UID][container] = sample
}

func (u *usage) forgetAllBut(all []link.Pair) {
	if u.spent == nil {
		u.spent = map[string]float64{}
	}
	kept := make(map[types.UID]map[string]*dto.Metric, len(all))
	for _, p := range all {
		kept[p.Home.UID] = u.counted[p.Home.UID]
	}
	u.counted = kept
}

func (u *usage) spentOn(node string) (seconds float64) {
	for name, spent := range u.spent {
		if node == "" || node == name {
			seconds += spent
		}
	}
	return seconds
}
