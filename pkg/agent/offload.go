package agent

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/agent/copies"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// offload is the part that runs pods. Its controllers hold nothing that the
// clusters do not, so a new config simply starts them again over the same caches.
func offload(steps []pods.Step) func(context.Context, *link.Link) error {
	return func(ctx context.Context, l *link.Link) error {
		recorder := l.NewRecorder(ctx)
		return l.Configs.Each(ctx, func(ctx context.Context, config *contract.Link) error {
			group, ctx := errgroup.WithContext(ctx)
			copier := copies.NewCopier(ctx, l, config)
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
