package kubelet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/internal/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/agent/link"
)

const (
	// scrapeTimeout is under the ten seconds that metrics-server waits, so that one
	// dead host node does not cost it the others.
	scrapeTimeout = 8 * time.Second
	maxScrape     = 16 << 20

	containerCPU    = "container_cpu_usage_seconds_total"
	containerMemory = "container_memory_working_set_bytes"
)

// families are metrics by name.
type families map[string]*dto.MetricFamily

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

func (u *usage) scrapeAll(ctx context.Context, hostNodes []string) ([]families, error) {
	scraped, errs := make([]families, len(hostNodes)), make([]error, len(hostNodes))
	var scrapes errgroup.Group
	scrapes.SetLimit(32)
	for i, name := range hostNodes {
		scrapes.Go(func() error {
			if scraped[i], errs[i] = u.scrapeOne(ctx, name); errs[i] != nil {
				scraped[i], errs[i] = nil, fmt.Errorf("node %s: %w", name, errs[i])
			}
			return nil
		})
	}
	_ = scrapes.Wait()
	return slices.DeleteFunc(scraped, func(f families) bool { return f == nil }), errors.Join(errs...)
}

func (u *usage) scrapeOne(ctx context.Context, hostNode string) (families, error) {
	body, err := u.scrape(ctx, hostNode)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	defer context.AfterFunc(ctx, func() { _ = body.Close() })()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	return parser.TextToMetricFamilies(io.LimitReader(body, maxScrape))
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

func label(metric *dto.Metric, name string) *dto.LabelPair {
	for _, pair := range metric.Label {
		if pair.GetName() == name {
			return pair
		}
	}
	return nil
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

func (f families) add(name string, kind dto.MetricType, metric *dto.Metric) {
	if f[name] == nil {
		f[name] = &dto.MetricFamily{Name: &name, Type: &kind}
	}
	f[name].Metric = append(f[name].Metric, metric)
}

func writeMetrics(w http.ResponseWriter, report families) {
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	for _, name := range slices.Sorted(maps.Keys(report)) {
		_, _ = expfmt.MetricFamilyToText(w, report[name])
	}
}
