package streams

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/relay/callers"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

const (
	// addressPatience is how long a connection waits for a kubelet to report a starting pod's address.
	addressPatience = 30 * time.Second
	// cachePatience is how long it waits for the caches when no pod is starting.
	cachePatience = time.Second
)

// Callers tells which of a link's pods has called the host's relay.
type Callers struct {
	link *link.Link
	pods callers.Index
}

// Run follows the link's pods until ctx ends.
func (c *Callers) Run(ctx context.Context, l *link.Link) error {
	l.HostPods.OnChange(ctx, func(old, now *cluster.Pod) {
		if old != nil && (now == nil || now.UID != old.UID || now.Link != l.ID) {
			c.pods.Delete(old.UID)
		}
		if now != nil && now.Link == l.ID {
			c.pods.Set(netpol.NewPod(now.Decode()))
		}
	})
	<-ctx.Done()
	return nil
}

// At returns the home pod that runs at an address in the host, and an error if it is not the
// link's. It returns nil for no address, which is how a relay passes on a call from a node.
func (c *Callers) At(ctx context.Context, address netip.Addr) (*cluster.Pod, error) {
	if !address.IsValid() {
		return nil, nil
	}
	var home *cluster.Pod
	// The condition returns no error, and home tells whether it was met.
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, cachePatience, true, func(context.Context) (bool, error) {
		home = c.homeOf(c.pods.Await(ctx, address, addressPatience, func(starting []*netpol.Pod) bool { return len(starting) == 0 }))
		return home != nil, nil
	})
	if home == nil {
		return nil, fmt.Errorf("%s is no pod of link %s", address, c.link.ID)
	}
	return home, nil
}

// homeOf does not go by labels alone, which anyone who can make a pod in the host can set.
func (c *Callers) homeOf(pod *netpol.Pod) *cluster.Pod {
	if pod == nil {
		return nil
	}
	if host := c.link.HostPods.Get(pod.Namespace, pod.Name); host != nil {
		if pair, paired := c.link.Pair(host.HomeNamespace, host.Name); paired && pair.Host.UID == pod.UID {
			return pair.Home
		}
	}
	return nil
}
