package guard

import (
	"context"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

// NextPeers returns the addresses that the policies of the link's namespaces pick, once they differ from last.
func (g *Guard) NextPeers(ctx context.Context, last netpol.Peers) (netpol.Peers, error) {
	// Each look goes over every pod, so a burst of changes gets one.
	const gathering = 200 * time.Millisecond
	for {
		changed := g.podsChanged.next()
		if _, err := g.hasPolicies(ctx); err != nil {
			return nil, err
		}
		if peers := g.peers(); !reflect.DeepEqual(peers, last) {
			return peers, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-changed:
		}
		kube.Pause(ctx, gathering)
	}
}

func (g *Guard) peers() netpol.Peers {
	names := g.Names()
	var namespaces []string
	for _, one := range names {
		namespaces = append(namespaces, one.Namespace)
	}
	return g.cluster(names).Peers(namespaces, g.pods.List(), InRanges(netpol.Ranges(names.Network().HostCIDRs...)), addressesOf(&g.own, endsTunnels))
}

// InRanges returns the test that a pod has an address in some ranges.
func InRanges(ranges []netip.Prefix) func(*netpol.Pod) bool {
	return func(pod *netpol.Pod) bool {
		return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return slices.ContainsFunc(pod.Addresses, r.Contains) })
	}
}
