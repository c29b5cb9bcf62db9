// Package server has a reconciler's HTTP endpoints: metrics, probes and the
// Git webhook. Nothing that arrives here can change a fleet.
package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Options say what to serve. An empty address serves nothing.
type Options struct {
	MetricsAddress string
	Metrics        prometheus.Collector
	ProbeAddress   string
	WebhookAddress string
	Webhook        Webhook
	// Ready fails until the reconciler has had its first look at Git.
	Ready func() error
}

// Serve runs the servers until ctx ends, or one of them cannot listen.
func Serve(ctx context.Context, options Options) error {
	probes := http.NewServeMux()
	for path, check := range map[string]healthz.Checker{"/healthz": healthz.Ping, "/readyz": func(*http.Request) error { return options.Ready() }} {
		probes.Handle(path, healthz.CheckHandler{Checker: check})
	}
	servers := map[string]manager.Runnable{}
	if options.ProbeAddress != "" {
		servers["probes"] = httpServer("probes", options.ProbeAddress, probes)
	}
	if options.WebhookAddress != "" {
		servers["the Git webhook"] = httpServer("git-webhook", options.WebhookAddress, options.Webhook)
	}
	if options.MetricsAddress != "" && options.MetricsAddress != "0" { // controller-runtime's programs take 0 for none.
		own := prometheus.NewRegistry()
		if err := own.Register(options.Metrics); err != nil {
			return err
		}
		mux := http.NewServeMux()
		mux.Handle("/", probes)
		// controller-runtime's registry has client-go's metrics.
		mux.Handle("/metrics", promhttp.HandlerFor(prometheus.Gatherers{own, ctrlmetrics.Registry}, promhttp.HandlerOpts{}))
		servers["metrics"] = httpServer("metrics", options.MetricsAddress, mux)
	}
	serving, ctx := errgroup.WithContext(ctx)
	for name, s := range servers {
		serving.Go(func() error {
			if err := s.Start(ctx); err != nil {
				return fmt.Errorf("serve %s: %w", name, err)
			}
			return nil
		})
	}
	<-ctx.Done()
	return serving.Wait()
}

func httpServer(name, address string, handler http.Handler) *manager.Server {
	return &manager.Server{
		Name:            name,
		Server:          &http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 30 * time.Second},
		ShutdownTimeout: new(time.Second),
	}
}
