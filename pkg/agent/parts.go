package agent

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/agent/budgets"
	"github.com/exclave-dev/exclave/pkg/agent/gateways"
	"github.com/exclave-dev/exclave/pkg/agent/kubelet"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/agent/policies"
	"github.com/exclave-dev/exclave/pkg/agent/priority"
	"github.com/exclave-dev/exclave/pkg/agent/services"
	"github.com/exclave-dev/exclave/pkg/agent/shares"
	"github.com/exclave-dev/exclave/pkg/agent/streams"
	"github.com/exclave-dev/exclave/pkg/agent/tokens"
	"github.com/exclave-dev/exclave/pkg/agent/volumes"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// parts lists what is done for a link. It is called once for each link, so what
// it builds may be shared between that link's parts and steps.
func (a *agent) parts(l *link.Link) []link.Part {
	relays, keeper := streams.New(l), tokens.New(l)
	isolation := policies.New(l, relays, a.localView)
	storage, carrier := volumes.New(l), services.New(l, relays, isolation)
	port := kubelet.New(l, relays, &a.kubeletPort)
	var classes priority.Classes
	steps := []pods.Step{relays.Step(l), classes.Step(), isolation.Step(), storage.Step(), keeper.Step(), carrier.Step()}
	return []link.Part{
		{Name: "namespaces", Run: link.FollowNamespaces, EveryReplica: true},
		{Name: "usage", Run: nodes.FollowUsage(relays.Host)},
		{Name: "shares", Run: shares.New(l).Run},
		{Name: "priority", Run: classes.Run},
		{Name: "leases", Run: nodes.RenewLeases},
		{Name: "offload", Run: offload(steps, port, relays, a.metrics)},
		{Name: "budgets", Run: budgets.Run},
		{Name: "streams", Run: relays.Run},
		{Name: "services", Run: carrier.Run},
		{Name: "gateways", Run: gateways.Run(relays)},
		{Name: "callers", Run: relays.Callers.Run, EveryReplica: true},
		{Name: "policies", Run: isolation.Run},
		{Name: "tokens", Run: keeper.Run},
		{Name: "volumes", Run: storage.Run},
		{Name: "kubelet", Run: port.Run},
	}
}

// runPart runs a part whenever this replica should, and again after an error.
func (a *agent) runPart(ctx context.Context, l *link.Link, part link.Part) {
	run := func(ctx context.Context) {
		_ = wait.Backoff{Duration: 2 * time.Second, Jitter: 0.2}.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
			attempt, cancel := context.WithCancel(ctx)
			defer cancel()
			err := part.Run(attempt, l)
			failed := err != nil && ctx.Err() == nil
			if failed {
				l.Log.Error("starting again", "part", part.Name, "error", err)
			}
			return !failed, nil
		})
	}
	if part.EveryReplica {
		run(ctx)
		return
	}
	_ = a.leading.Each(ctx, func(ctx context.Context, leading *leadership) error {
		if leading != nil {
			run(kube.WithFence(ctx, leading.allowed))
		}
		return nil
	})
}
