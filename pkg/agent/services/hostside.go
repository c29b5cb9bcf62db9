package services

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay"
)

// refusedPause is when to offer the host a Service again.
const refusedPause = 30 * time.Second

// hostSide keeps each Service's copy in the host, with the endpoints that are not there.
type hostSide struct {
	*view
	tunnel   *tunnel
	entrance *entrance
	members  members
	// tunnelWarnings are those about the endpoints beyond the link.
	tunnelWarnings warnings
}

// podless is true where home has no network from which to reach the other hosts' pods.
func (h *hostSide) podless() bool {
	return h.config.Network == contract.Tunnel && !h.config.Home.RunsPods
}

func (h *hostSide) watch(ctx context.Context, queue *link.Queue[key]) {
	h.followConditions(queue)
	h.entrance.follow(ctx, queue.Add)
	for namespace, s := range h.spaces {
		enqueue := func(name string) { queue.Add(key{Namespace: namespace, Name: name}) }
		follow(ctx, s.home, enqueue)
		follow(ctx, s.host, enqueue)
		for name, from := range s.borrowed {
			follow(ctx, from.caches, func(string) { enqueue(name) })
		}
	}
	if h.podless() {
		h.link.HomePods.OnChange(ctx, func(old, now *cluster.Pod) {
			if pod := cmp.Or(now, old); pod.NodeName != "" && h.link.Node(pod.NodeName) == nil {
				h.followPod(pod.Namespace, queue, old, now)
			}
		})
	}
}

func (h *hostSide) sync(ctx context.Context, k key) (time.Duration, error) {
	l, s := h.link, h.spaces[k.Namespace]
	if !l.Host.Up() || s != nil && !s.host.synced() {
		return recheckInterval, nil
	}
	if s == nil {
		return 0, h.entrance.remove(ctx, k)
	}
	from, existing := s.source(k.Name), s.host.slices.By(cluster.ByService, k.Name)
	if isDown(l.Home) {
		return 0, errors.Join(writeSlices(ctx, l.Host, existing, withoutHome(existing)), h.entrance.shut(ctx, k))
	}
	if !from.synced() || !l.Synced() {
		return recheckInterval, nil
	}
	h.learnGates(s)
	gated, home := s.gated.Load(), h.carried(from)
	host, err := h.syncCopy(ctx, s, k.Name, home)
	refusal, refused := errors.AsType[*link.Refusal](err)
	switch {
	case apierrors.IsAlreadyExists(err): // The cache is behind.
		return recheckInterval, nil
	case err != nil && !refused:
		return 0, err
	}
	h.copyWarnings.set(h.recorder, k, home, cmp.Or(refusal, notCarried(h.config, home, from.Namespace != k.Namespace)))
	if host == nil {
		return carriage{refusal: refusal}.pause(), errors.Join(writeSlices(ctx, l.Host, existing, nil), h.entrance.remove(ctx, k))
	}

	wanted, far := h.beyond(from, home, host)
	wanted, unreached := throughGateways(h.config, wanted)
	got, err := h.entrance.sync(ctx, k, host, far, existing)
	if err != nil {
		return 0, err
	}
	h.tunnelWarnings.set(h.recorder, k, home, cmp.Or(got.refusal, unreached))
	wanted, recheck := h.tunnel.whileCarried(h.config, host, wanted, existing)
	wanted, got.again = append(wanted, got.slices...), soonest(got.again, recheck)
	for i, slice := range wanted {
		if home.Spec.TrafficDistribution != nil && !headless(home) {
			wanted[i] = standby(slice)
		}
	}
	got.refusal = cmp.Or(refusal, got.refusal)
	if !gated {
		got.again = soonest(got.again, labelPause)
	}
	return got.pause(), writeSlices(ctx, l.Host, existing, wanted)
}

// beyond returns the endpoints that a copy does not find by itself: as slices if the
// host's pods can reach them directly, and otherwise for the tunnel.
func (h *hostSide) beyond(from source, home, host *corev1.Service) (direct []*discoveryv1.EndpointSlice, far []endpoint) {
	if external(home) || nodeLocal(home) && !headless(home) {
		return nil, nil
	}
	listed := slices.DeleteFunc(from.slices.By(cluster.ByService, from.Name), func(slice *discoveryv1.EndpointSlice) bool { return h.wrote(slice) || isForOutside(slice) })
	if h.config.Network == contract.Tunnel && !h.podless() {
		inHost := func() []member { return h.members.of(home.Namespace, h.link.Pairs()) }
		return nil, throughTunnel(home, host, endpointsIn(home, listed, h.declaredPorts), inHost)
	}
	for _, slice := range listed {
		if slice.Labels[contract.AddressLabel] != "" {
			continue // It lists a cluster address of home's, which in the host is nothing, or another Service.
		}
		if slice := realSlice(h.link.ID, host, slice, func(e discoveryv1.Endpoint) bool { return h.reaches(host, e) }); slice != nil {
			direct = append(direct, slice)
		}
	}
	if h.podless() && len(host.Spec.Selector) > 0 {
		far = withoutUDP(endpointsOf(home, h.members.of(home.Namespace, h.inOtherHosts())))
	}
	return direct, far
}

// throughTunnel returns the endpoints that a copy reaches by way of the agent, when home runs pods.
func throughTunnel(home, host *corev1.Service, far []endpoint, inHost func() []member) []endpoint {
	// Such a copy, as that of a Service whose namespace is leaving, does not find the host's own pods.
	// They are not listed by address: through a cut, nobody would notice that another pod has taken it.
	if len(host.Spec.Selector) == 0 && len(home.Spec.Selector) > 0 {
		far = append(far, endpointsOf(home, inHost())...)
	}
	return far
}

// declaredPorts knows only the pods of the link's own namespaces.
func (h *hostSide) declaredPorts(target *corev1.ObjectReference) []corev1.ContainerPort {
	if pod := h.link.HomePods.Get(target.Namespace, target.Name); pod != nil && pod.UID == target.UID {
		return relay.DeclaredPorts(pod.Decode())
	}
	return nil
}

// reaches reports whether a copy should list a home endpoint as it is.
func (h *hostSide) reaches(host *corev1.Service, e discoveryv1.Endpoint) bool {
	if e.NodeName == nil {
		return true // A home with no pods has no address of its own that this could be.
	}
	selectedThere := len(host.Spec.Selector) > 0 && h.link.Node(*e.NodeName) != nil
	return !selectedThere && !h.podless()
}

// inOtherHosts pairs each pod on another link's node with itself: home is all that is seen of it.
func (h *hostSide) inOtherHosts() []link.Pair {
	var pairs []link.Pair
	for _, node := range h.link.HomeNodes.List() {
		if node.Labels[contract.LinkLabel] == h.link.ID {
			continue
		}
		for _, pod := range h.link.HomePods.By(cluster.ByNode, node.Name) {
			pairs = append(pairs, link.Pair{Home: pod, Host: pod})
		}
	}
	return pairs
}

// withoutHome returns what is left of a copy's slices while home is out of reach. A
// tunnel is closed. Real addresses may still work, so they stand by; names stay as they are.
func withoutHome(existing []*discoveryv1.EndpointSlice) []*discoveryv1.EndpointSlice {
	var wanted []*discoveryv1.EndpointSlice
	for _, slice := range existing {
		switch _, named := slice.Labels[corev1.IsHeadlessService]; {
		case tunnelled(slice):
		case named:
			wanted = append(wanted, slice)
		default:
			wanted = append(wanted, standby(slice))
		}
	}
	return wanted
}
