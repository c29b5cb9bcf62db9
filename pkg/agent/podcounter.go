package agent

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/report"
	"github.com/exclave-dev/exclave/pkg/agent/volumes"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// podCounter counts a link's pods, and times their starts, from the link's caches. It makes no request.
type podCounter struct {
	link   *link.Link
	config *contract.Link
	claims volumes.Claims
	starts *report.StartTimer

	// scope is as of the last count.
	scope atomic.Pointer[report.Scope]
	// changes counts the caches' events, and counted is what it was at the last count.
	changes atomic.Int64
	counted int64
	last    *contract.LinkUsage
}

// countPods follows the caches until ctx ends, and calls started with the time that was added to each pod's start.
func countPods(ctx context.Context, l *link.Link, config *contract.Link, started func(time.Duration)) *podCounter {
	c := &podCounter{link: l, config: config, starts: report.NewStartTimer(started)}
	c.scope.Store(new(report.ScopeOf(config, l.Nodes())))
	c.claims = volumes.WatchClaims(ctx, l, config, func() { c.changes.Add(1) })
	l.HomeNodes.OnChange(ctx, func(_, _ *corev1.Node) { c.changes.Add(1) })
	l.HomePods.OnChange(ctx, c.homePodChanged)
	l.HostPods.OnChange(ctx, func(_, now *cluster.Pod) { c.hostPodChanged(now) })
	return c
}

func (c *podCounter) homePodChanged(old, now *cluster.Pod) {
	c.changes.Add(1)
	if old != nil && (now == nil || now.UID != old.UID) {
		c.starts.Forget(old.UID)
	}
	switch {
	case now == nil:
	case now.Report == nil || !c.scope.Load().Has(*now.Report):
		c.starts.Forget(now.UID)
	default:
		c.starts.SawAtHome(now.UID, now.Report, time.Now())
		// The host's event may have come first.
		c.hostPodChanged(c.link.HostPod(now.Namespace, now.Name))
	}
}

func (c *podCounter) hostPodChanged(host *cluster.Pod) {
	if host != nil && host.Link == c.link.ID {
		c.starts.SawInHost(host.HomeUID, host.NodeName != "", time.Now())
	}
}

// count is nil until home has been seen, and returns the same pointer until a figure changes.
func (c *podCounter) count() *contract.LinkUsage {
	l, changes := c.link, c.changes.Load()
	if !l.HomePods.Synced() || !l.HomeNodes.Synced() || c.last != nil && changes == c.counted {
		return c.last
	}
	tally := report.Tally{Scope: report.ScopeOf(c.config, l.Nodes()), Claims: c.claims.Requested(), Quota: c.config.Quota}
	c.scope.Store(new(tally.Scope))
	for _, pod := range slices.Concat(l.BoundPods(), l.HomePods.By(cluster.ByNode, "")) {
		if pod.Report != nil {
			tally.Pods = append(tally.Pods, pod.Report)
		}
	}
	if usage := report.Count(tally); !reflect.DeepEqual(usage, c.last) {
		c.last = usage
	}
	c.counted = changes
	return c.last
}
