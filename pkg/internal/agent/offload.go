package agent

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/exclave-dev/exclave/pkg/internal/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/agent/link"
	"github.com/exclave-dev/exclave/pkg/internal/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/internal/agent/objects"
	"github.com/exclave-dev/exclave/pkg/internal/agent/pods"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// offload is the part that runs pods. Its controllers hold nothing that the
// clusters do not, so a new config simply starts them again over the same caches.
func offload(steps []pods.Step) func(context.Context, *link.Link) error {
	return func(ctx context.Context, l *link.Link) error {
		events := record.NewBroadcaster(record.WithContext(ctx))
		defer events.Shutdown()
		events.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: l.Home.Client.CoreV1().Events("")})
		recorder := events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: cluster.Manager, Host: l.Config().Host.Name})

		return l.Configs.Each(ctx, func(ctx context.Context, config *contract.Link) error {
			group, ctx := errgroup.WithContext(ctx)
			copier := objects.NewCopier(ctx, l, config)
			nodeController := &nodes.Controller{Link: l, Config: config}
			podController := &pods.Controller{Link: l, Config: config, Copier: copier, Recorder: recorder, Steps: steps}
			status := &reporter{link: l, config: config, copier: copier, nodes: nodeController}
			for _, run := range []func(context.Context) error{
				nodeController.Run, copier.Run, podController.Run, podController.BringEventsHome, podController.Drain, status.run,
			} {
				group.Go(func() error { return run(ctx) })
			}
			return group.Wait()
		})
	}
}
