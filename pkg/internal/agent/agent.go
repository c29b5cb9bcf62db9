// Package agent is the process that serves virtual nodes. It reads rendered
// config from the cluster where it runs, never Git, and takes changes without a
// restart. Every replica keeps its links' caches warm; one of them leads.
package agent

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/exclave-dev/exclave/pkg/internal/admission"
	"github.com/exclave-dev/exclave/pkg/internal/agent/cluster"
)

// Options configures an agent.
type Options struct {
	// Local reaches the cluster where the agent runs, or the home of an External one.
	Local *rest.Config
	// External is nil for an agent in a pod.
	External *External
	// Identity tells replicas apart. One that restarts with the same identity leads again at once.
	Identity string
	// LeaseDuration is how long the other replicas wait for a leader that has gone silent.
	LeaseDuration time.Duration
	// Address is the IP or name at which the agent itself is reached.
	Address string
	// Webhook takes admission requests.
	Webhook net.Listener
	// HealthAddress serves /healthz and /readyz, and MetricsAddress /metrics. Empty means not at all.
	HealthAddress, MetricsAddress string
	// RenewAfter is the age at which a link's token is replaced.
	RenewAfter time.Duration
	Log        *slog.Logger
}

// External describes an agent that a user starts.
type External struct {
	// Peering picks the links to serve.
	Peering string
	// Kubeconfig returns the user's own access to a cluster, with which links' tokens are made.
	Kubeconfig func(cluster string) (*rest.Config, error)
}

type agent struct {
	Options
	local     kubernetes.Interface
	informers cluster.Informers
	leading   cluster.Watched[*term] // nil while another replica leads
	links     linkSet
	admitting atomic.Bool
}

// Run serves links until ctx ends.
func Run(ctx context.Context, options Options) error {
	local := rest.CopyConfig(options.Local)
	local.UserAgent, local.QPS = cluster.Manager, -1
	client, err := kubernetes.NewForConfig(local)
	if err != nil {
		return err
	}
	a := &agent{Options: options, local: client}
	defer a.informers.Close()
	group, ctx := errgroup.WithContext(klog.NewContext(ctx, logr.FromSlogHandler(a.Log.Handler())))

	// The Lease is given up only once the links have stopped writing.
	electing, resign := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		defer resign()
		return a.serveLinks(ctx)
	})
	group.Go(func() error { return a.elect(electing) })
	group.Go(func() error { return a.serveHealth(ctx) })
	group.Go(func() error { return a.serveMetrics(ctx) })
	group.Go(func() error { return a.serveAdmission(ctx) })
	return group.Wait()
}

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
	return admission.Serve(ctx, admission.Options{
		Listener: a.Webhook, Local: a.local, External: a.External != nil, Address: a.Address,
		Home: a.links.home, Ready: func() { a.admitting.Store(true) }, Log: a.Log,
		Leading: func() (bool, <-chan struct{}) { term, changed := a.leading.Get(); return term != nil, changed },
	})
}
