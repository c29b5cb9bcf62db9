package services

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay"
)

const (
	// unsettled is when to look again at a Service of which too little is known.
	unsettled = time.Second
	// renewal is when to ask for a Service's ports again.
	renewal = relay.RouteLife / 3
	// gathering is how long a new leader gives all of a relay's pods to attach.
	gathering = 2 * time.Second
	// withdrawn is when an agent has long taken back the slices of a tunnel that is down. Any that
	// appear later are those of an agent elsewhere, which has been given the link.
	withdrawn = time.Minute
)

// direction is one way through a tunnel. Connections enter at a mouth, in the
// cluster of their client, and leave at the exit, in that of their endpoint.
type direction struct {
	link *link.Link
	// entry and exit are looked up each time, since a new config may move the agent.
	entry, exit func() end
	fromHome    bool
	// since is when this agent began to lead.
	since time.Time
	// endpoints maps a key to the []endpoint that its routes may reach.
	endpoints sync.Map
}

// lead opens a way to each far endpoint of a Service. It returns the tunnel's slices
// as they should be, and when to call it again.
func (d *direction) lead(ctx context.Context, k key, service *corev1.Service, far []endpoint, existing []*discoveryv1.EndpointSlice) ([]*discoveryv1.EndpointSlice, time.Duration, error) {
	if len(far) == 0 {
		d.endpoints.Delete(k)
		return nil, 0, nil
	}
	d.endpoints.Store(k, far)
	entry, exit := d.entry(), d.exit()
	existing = slices.DeleteFunc(slices.Clone(existing), func(slice *discoveryv1.EndpointSlice) bool { return !tunnelled(slice) })
	mouths, _ := entry.Attached()
	exits, _ := exit.Attached()
	mouth, inUse := chooseMouth(mouths, existing)
	switch down := min(time.Since(d.since), max(time.Since(entry.LastAttached()), time.Since(exit.LastAttached()))); {
	case down > withdrawn:
		return existing, 0, nil
	case down > relay.Patience:
		return nil, 0, nil
	case len(mouths) == 0, len(exits) == 0, !inUse && len(existing) > 0 && mouth.Name != contract.AgentName && time.Since(d.since) < gathering:
		return existing, unsettled, nil
	}

	old := byName(existing)
	var wanted []*discoveryv1.EndpointSlice
	var routes []relay.Route
	for _, e := range far {
		if !d.fromHome {
			e.pod = nil // It names a pod at home.
		}
		slice := tunnelSlice(d.link.ID, service, mouth, e)
		for _, port := range e.ports {
			routes = append(routes, relay.Route{ID: strings.Join([]string{k.Namespace, k.Name, *port.Name, e.id}, "/"), Port: portOf(old[slice.Name], *port.Name)})
		}
		wanted = append(wanted, slice)
	}
	numbers, err := entry.Listen(ctx, mouth, routes)
	if err != nil {
		return nil, 0, err
	}
	for _, slice := range wanted {
		for i := range slice.Ports {
			slice.Ports[i].Port, numbers = &numbers[0], numbers[1:]
		}
	}
	return wanted, renewal, nil
}

// chooseMouth keeps to the one that a Service's slices have, and otherwise spreads Services over all.
func chooseMouth(open []relay.Pod, existing []*discoveryv1.EndpointSlice) (mouth relay.Pod, inUse bool) {
	for _, slice := range existing {
		for _, e := range slice.Endpoints {
			if at := slices.IndexFunc(open, func(pod relay.Pod) bool { return pod.IP == e.Addresses[0] }); at >= 0 {
				return open[at], true
			}
		}
	}
	if len(open) > 0 {
		mouth = open[rand.N(len(open))]
	}
	return mouth, false
}

func portOf(slice *discoveryv1.EndpointSlice, name string) int32 {
	if slice != nil {
		for _, port := range slice.Ports {
			if port.Port != nil && *port.Name == name {
				return *port.Port
			}
		}
	}
	return 0
}
