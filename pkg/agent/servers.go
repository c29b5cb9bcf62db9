package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/exclave-dev/exclave/pkg/agent/metrics"
	"github.com/exclave-dev/exclave/pkg/agent/webhook"
)

// serveHealth answers probes. They depend on no link: a restart would heal none.
func (a *agent) serveHealth(ctx context.Context) error {
	if a.HealthAddress == "" {
		return nil
	}
	mux := http.NewServeMux()
	mux.Handle("/healthz", healthz.CheckHandler{Checker: healthz.Ping})
	mux.Handle("/readyz", healthz.CheckHandler{Checker: func(*http.Request) error {
		if !a.admitting.Load() {
			return errors.New("the webhook has not started")
		}
		return nil
	}})
	server := manager.Server{Name: "health", Server: &http.Server{Addr: a.HealthAddress, Handler: mux, ReadHeaderTimeout: 10 * time.Second}}
	return server.Start(ctx)
}

// serveMetrics adds the agent's own metrics to those that controller-runtime keeps of its controllers.
func (a *agent) serveMetrics(ctx context.Context) error {
	if a.MetricsAddress == "" || a.MetricsAddress == "0" { // controller-runtime's programs take 0 for none.
		return nil
	}
	own := prometheus.NewRegistry()
	if err := errors.Join(own.Register(a.metrics), own.Register(a.activeWorkers)); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(prometheus.Gatherers{own, metrics.WithoutActiveWorkers(ctrlmetrics.Registry)}, promhttp.HandlerOpts{}))
	server := manager.Server{
		Name: "metrics", Server: &http.Server{Addr: a.MetricsAddress, Handler: mux, ReadHeaderTimeout: 10 * time.Second}, ShutdownTimeout: new(time.Second),
	}
	if err := server.Start(ctx); err != nil {
		return fmt.Errorf("serve metrics: %w", err)
	}
	return nil
}

func (a *agent) serveAdmission(ctx context.Context) error {
	return webhook.Serve(ctx, webhook.Options{
		Listener: a.Webhook, Local: a.local, External: a.External != nil, Address: a.Address,
		Home: a.links.home, Ready: func() { a.admitting.Store(true) }, Log: a.Log,
		Leading: func() (bool, <-chan struct{}) { leading, changed := a.leading.Get(); return leading != nil, changed },
	})
}
