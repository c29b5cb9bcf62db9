package agent

import (
	"context"
	"errors"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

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

func (a *agent) serveMetrics(ctx context.Context) error {
	if a.MetricsAddress == "" {
		return nil
	}
	server, err := metricsserver.NewServer(metricsserver.Options{BindAddress: a.MetricsAddress}, nil, nil)
	if err != nil || server == nil {
		return err
	}
	return server.Start(ctx)
}

func (a *agent) serveAdmission(ctx context.Context) error {
	return webhook.Serve(ctx, webhook.Options{
		Listener: a.Webhook, Local: a.local, External: a.External != nil, Address: a.Address,
		Home: a.links.home, Ready: func() { a.admitting.Store(true) }, Log: a.Log,
		Leading: func() (bool, <-chan struct{}) { leading, changed := a.leading.Get(); return leading != nil, changed },
	})
}
