// Package server has a reconciler's HTTP endpoints: metrics, probes and the
// Git webhook. Nothing that arrives here can change a fleet.
package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// Options say what to serve. An empty address serves nothing.
type Options struct {
	MetricsAddress string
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
	if options.MetricsAddress != "" {
		metrics, err := metricsserver.NewServer(metricsserver.Options{
			BindAddress: options.MetricsAddress, ExtraHandlers: map[string]http.Handler{"/healthz": probes, "/readyz": probes},
		}, nil, nil)
		if err != nil {
			return err
		}
		if metrics != nil {
			servers["metrics"] = metrics
		}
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
