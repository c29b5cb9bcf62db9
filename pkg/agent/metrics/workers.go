package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

const activeWorkers = "controller_runtime_active_workers"

// NewActiveWorkers returns a gauge to export in place of controller-runtime's. That one is set to zero
// whenever a controller starts, so it goes negative if another link's controller of that name is at work.
func NewActiveWorkers() *prometheus.GaugeVec {
	return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: activeWorkers, Help: "The workers of a controller that are busy, in all links."}, []string{"controller"})
}

// WithoutActiveWorkers leaves that gauge out of controller-runtime's metrics.
func WithoutActiveWorkers(all prometheus.Gatherer) prometheus.Gatherer {
	return prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err := all.Gather()
		return slices.DeleteFunc(families, func(f *dto.MetricFamily) bool { return f.GetName() == activeWorkers }), err
	})
}
