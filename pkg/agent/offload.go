package agent

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/agent/copies"
	"github.com/exclave-dev/exclave/pkg/agent/kubelet"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/metrics"
	"github.com/exclave-dev/exclave/pkg/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/agent/placer"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/agent/streams"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// offload is the part that runs pods. A new config starts its controllers again over the
// same caches, so whatever they cannot read back from the clusters is kept outside them.
func offload(steps []pods.Step, port *kubelet.Port, relays *streams.Streams, exported *metrics.Collector) func(context.Context, *link.Link) error {
	return func(ctx context.Context, l *link.Link) error {
		recorder, deleted := l.NewRecorder(ctx), pods.WatchDeletedPods(ctx, l)
		// Only the leader runs this part, so no two replicas count one link.
		series := exported.Open(l.Config(), relays)
		defer series.Close()
		return l.Configs.Each(ctx, func(ctx context.Context, config *contract.Link) error {
			group, ctx := errgroup.WithContext(ctx)
			copier := copies.NewCopier(ctx, l, config)
			nodeController := &nodes.Controller{Link: l, Config: config}
			podController := &pods.Controller{Link: l, Config: config, Copier: copier, Recorder: recorder, Steps: steps, Deleted: deleted}
			placing := &placer.Controller{Link: l, Config: config, Recorder: recorder}
			status := &reporter{link: l, config: config, copier: copier, nodes: nodeController, port: port, series: series}
			for _, run := range []func(context.Context) error{
				nodeController.Run, placing.Run, copier.Run, podController.Run, podController.BringEventsHome, podController.Drain, status.run,
			} {
				group.Go(func() error { return run(ctx) })
			}
			return group.Wait()
		})
	}
}
