package nodes

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/klog/v2"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
	"github.com/exclave-dev/exclave/pkg/relay"
)

// firstReportTimeout is how long nodes keep an earlier leader's capacity while the relay says nothing.
const firstReportTimeout = 15 * time.Second

// FollowUsage returns the part that learns from the host's relay what others use of the host's nodes.
func FollowUsage(host *relay.Client) func(context.Context, *link.Link) error {
	return func(ctx context.Context, l *link.Link) error {
		defer l.HostUsage.Set(nil)
		giveUp := time.AfterFunc(firstReportTimeout, func() { l.HostUsage.Set(&usage.ByNode{}) })
		defer giveUp.Stop()
		publish := func(sums usage.ByNode) {
			giveUp.Stop()
			l.HostUsage.Set(&sums)
		}
		complain := rate.Sometimes{Interval: time.Minute}
		for ctx.Err() == nil {
			var err error
			switch attached, changed := host.Attached(); {
			case len(attached) > 0:
				err = readRelay(ctx, host, publish)
			case l.HostAsUser != nil:
				err = sumAsUser(ctx, l, changed, publish)
			default:
				awaitRelay(ctx, l, changed, publish)
			}
			if err != nil && ctx.Err() == nil {
				complain.Do(func() { l.Log.Warn("cannot learn what others use of the host", "error", err) })
				kube.Pause(ctx, 2*time.Second)
			}
		}
		return nil
	}
}

// awaitRelay forgets what a sleeping relay last said. It could otherwise show a host as full for ever, so that no pod came to wake it.
func awaitRelay(ctx context.Context, l *link.Link, attached <-chan struct{}, publish func(usage.ByNode)) {
	health, judged := l.HostRelay.Get()
	if health.Asleep {
		publish(usage.ByNode{})
	}
	select {
	case <-ctx.Done():
	case <-attached:
	case <-judged:
	}
}

func readRelay(ctx context.Context, host *relay.Client, publish func(usage.ByNode)) error {
	stream, err := host.Dial(ctx, contract.TargetUsage, "")
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	return usage.Receive(stream, publish)
}

// sumAsUser does the relay's work until one attaches, with the rights of whoever started an External agent.
func sumAsUser(ctx context.Context, l *link.Link, attached <-chan struct{}, publish func(usage.ByNode)) error {
	host, err := l.HostAsUser()
	if err != nil {
		return err
	}
	defer host.Close()
	var waiting sync.WaitGroup
	defer waiting.Wait()
	// A user who may not list pods would otherwise be told so at each try.
	ctx, stop := context.WithCancel(klog.NewContext(ctx, klog.Logger{}))
	defer stop()
	waiting.Go(func() {
		watched.Await(ctx, attached)
		stop()
	})
	return usage.Follow(ctx, host, l.ID, func(sums usage.ByNode) error {
		publish(sums)
		return nil
	})
}
