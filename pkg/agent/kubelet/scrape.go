package kubelet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"
)

// families are metrics by name.
type families map[string]*dto.MetricFamily

func (u *usage) scrapeAll(ctx context.Context, hostNodes []string) ([]families, error) {
	scraped, errs := make([]families, len(hostNodes)), make([]error, len(hostNodes))
	var scrapes errgroup.Group
	scrapes.SetLimit(32)
	for i, name := range hostNodes {
		scrapes.Go(func() error {
			scraped[i], errs[i] = u.scrapeOne(ctx, name)
			if errs[i] != nil {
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

func label(metric *dto.Metric, name string) *dto.LabelPair {
	for _, pair := range metric.Label {
		if pair.GetName() == name {
			return pair
		}
	}
	return nil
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
