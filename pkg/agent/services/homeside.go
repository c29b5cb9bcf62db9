package services

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// homeSide makes the link's pods endpoints of their Services at home, under
// Tunnel. Where they have addresses there, Kubernetes does it, except for calls from outside.
type homeSide struct {
	*view
	entrance *entrance
	members  members
	warnings warnings
	// listings is by namespace, and is filled before any sync.
	listings map[string]*listing
}

func tunnelsToHost(config *contract.Link) bool {
	return config.Network == contract.Tunnel && config.Home.RunsPods
}

func (h *homeSide) watch(ctx context.Context, queue *link.Queue[key]) {
	h.followConditions(queue)
	h.entrance.follow(ctx, queue.Add)
	h.listings = map[string]*listing{}
	for namespace, s := range h.spaces {
		enqueue := func(name string) { queue.Add(key{Namespace: namespace, Name: name}) }
		follow(ctx, s.home, enqueue)
		if tunnelsToHost(h.config) {
			h.listings[namespace] = openListing(ctx, h.link, namespace, enqueue)
		}
	}
	if !h.config.HasHomeEnd() {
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
	if !l.Home.Up() || s != nil && (!s.home.synced() || !cut && !l.Synced()) {
		return recheckInterval, nil
	}
	if s == nil {
		return 0, h.entrance.remove(ctx, k)
	}
	existing := slices.DeleteFunc(s.home.slices.By(cluster.ByService, k.Name), func(slice *discoveryv1.EndpointSlice) bool { return !h.wrote(slice) })
	service := h.carried(source{contract.Service(k), s.home})
	got, err := h.carry(ctx, k, service, existing, cut)
	if err != nil {
		return 0, err
	}
	err = writeSlices(ctx, l.Home, existing, got.slices)
	if listing := h.listings[k.Namespace]; listing != nil {
		refusal, listErr := listing.sync(ctx, k, got.slices)
		got.refusal, err = cmp.Or(got.refusal, refusal), errors.Join(err, listErr)
	}
	h.warnings.set(h.recorder, k, service, got.refusal)
	return got.pause(), err
}

func (h *homeSide) carry(ctx context.Context, k key, service *corev1.Service, existing []*discoveryv1.EndpointSlice, cut bool) (carriage, error) {
	switch {
	case service == nil || !tunnelsToHost(h.config) && (!keepsToNodes(service) || !h.config.HasHomeEnd()):
		return carriage{}, h.entrance.remove(ctx, k)
	case cut && headless(service) && service.Spec.PublishNotReadyAddresses:
		return carriage{slices: slices.DeleteFunc(slices.Clone(existing), tunnelled)}, h.entrance.shut(ctx, k)
	case cut:
		return carriage{}, h.entrance.shut(ctx, k)
	}
	var far []endpoint
	if len(service.Spec.Selector) > 0 {
		far = endpointsOf(service, h.members.of(k.Namespace, h.link.Pairs()))
	}
	got, err := h.entrance.sync(ctx, k, service, far, slices.DeleteFunc(slices.Clone(existing), isForHealth))
	if err == nil && !tunnelsToHost(h.config) {
		got.slices = forOutside(h.link.ID, service, got.slices, far)
	}
	return got, err
}

func (v *view) wrote(slice *discoveryv1.EndpointSlice) bool {
	return v.owns(slice) && slice.Labels[discoveryv1.LabelManagedBy] == manager
}
