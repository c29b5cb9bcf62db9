// Package agent is the process that serves virtual nodes. It reads rendered
// config from the cluster where it runs, never Git, and takes changes without a
// restart. Every replica keeps its links' caches warm; one of them leads.
package agent

import (
	"context"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/kubelet"
	"github.com/exclave-dev/exclave/pkg/agent/metrics"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
	"github.com/exclave-dev/exclave/pkg/relay/guard"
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
	local kubernetes.Interface
	// localView is for the guards of the links whose home this cluster is.
	localView *guard.View
	informers cluster.Informers
	leading   watched.Value[*leadership] // nil while another replica leads
	links     linkSet
	metrics   *metrics.Collector
	// activeWorkers is shared by the links' controllers.
	activeWorkers *prometheus.GaugeVec
	admitting     atomic.Bool
	// kubeletPort serves the links whose home dials this process itself.
	kubeletPort kubelet.Listener
}

// Run serves links until ctx ends.
func Run(ctx context.Context, options Options) error {
	client, err := kube.NewForAgent(options.Local)
	if err != nil {
		return err
	}
	defer client.Close()
	a := &agent{Options: options, local: client, localView: guard.NewView(client)}
	a.activeWorkers = metrics.NewActiveWorkers()
	a.metrics = metrics.New(func() bool { leading, _ := a.leading.Get(); return leading != nil })
	defer a.informers.Close()
	group, ctx := errgroup.WithContext(klog.NewContext(ctx, logr.FromSlogHandler(a.Log.Handler())))

	// The Lease is given up only once the links have stopped writing.
	electing, resign := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		defer resign()
		return a.serveLinks(ctx)
	})
	group.Go(func() error { return a.elect(electing) })
	group.Go(func() error { a.localView.Run(ctx); return nil })
	group.Go(func() error { return a.serveHealth(ctx) })
	group.Go(func() error { return a.serveMetrics(ctx) })
	group.Go(func() error { return a.serveAdmission(ctx) })
	return group.Wait()
}
