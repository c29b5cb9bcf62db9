package services

import (
	"cmp"
	"context"
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// homeSide makes the link's pods endpoints of their Services at home, under
// Tunnel. Under Routed they have addresses there, and Kubernetes does it.
type homeSide struct {
	*view
	tunnel  *tunnel
	members members
}

func (h *homeSide) tunnels() bool {
	return h.config.Network == contract.Tunnel && h.config.Home.RunsPods
}

func (h *homeSide) watch(ctx context.Context, queue priorityqueue.PriorityQueue[key]) {
	h.followConditions(queue)
	for namespace, s := range h.spaces {
		follow(ctx, s.home, func(name string) { queue.Add(key{Namespace: namespace, Name: name}) })
	}
	if !h.tunnels() {
		return // There may still be slices to remove, from when it did.
	}
	h.link.HostPods.OnChange(ctx, func(old, now *cluster.Pod) {
		if pod := cmp.Or(now, old); pod.Link == h.link.ID {
			h.followPod(pod.HomeNamespace, queue, h.link.HomePods.Get(pod.HomeNamespace, pod.Name))
		}
	})
	h.link.HomePods.OnChange(ctx, func(old, now *cluster.Pod) {
		if pod := cmp.Or(now, old); now == nil || h.link.HostPod(pod.Namespace, pod.Name) != nil {
			h.followPod(pod.Namespace, queue, old, now)
		}
	})
}

func (h *homeSide) sync(ctx context.Context, k key) (time.Duration, error) {
	l, s := h.link, h.spaces[k.Namespace]
	cut := isDown(l.Host)
	if !l.Home.Up() || !s.home.synced() || !cut && !l.Synced() {
		return recheckInterval, nil
	}
	existing := slices.DeleteFunc(s.home.slices.By(cluster.ByService, k.Name), func(slice *discoveryv1.EndpointSlice) bool { return !h.wrote(slice) })
	var far []endpoint
	service := h.carried(source{contract.Service(k), s.home})
	if h.tunnels() && service != nil && !headless(service) && len(service.Spec.Selector) > 0 && !cut {
		far = endpointsOf(service, h.members.of(k.Namespace, l.Pairs()))
	}
	wanted, again, err := h.tunnel.toHost.sync(ctx, k, service, far, existing)
	if err != nil {
		return 0, err
	}
	return again, writeSlices(ctx, l.Home, existing, wanted)
}

func (v *view) wrote(slice *discoveryv1.EndpointSlice) bool {
	return v.owns(slice) && slice.Labels[discoveryv1.LabelManagedBy] == manager
}
