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
	// recheckInterval is when to look again at a Service of which too little is known.
	recheckInterval = time.Second
	// routeRenewal is when to ask for a Service's ports again.
	routeRenewal = relay.RouteLife / 3
)

// direction is one way through a tunnel. Connections enter at a relay in the
// cluster of their client, and leave at the exit, in that of their endpoint.
type direction struct {
	link *link.Link
	// entry and exit are looked up each time, since a new config may move the agent.
	entry, exit func() end
	fromHome    bool
	// leadingSince is when this replica became the leader.
	leadingSince time.Time
	// endpoints maps a key to the []endpoint that its routes may reach.
	endpoints sync.Map
}

// sync returns the tunnel's slices for a Service's endpoints beyond the link as they
// should be, and when to call it again.
func (d *direction) sync(ctx context.Context, k key, service *corev1.Service, far []endpoint, existing []*discoveryv1.EndpointSlice) ([]*discoveryv1.EndpointSlice, time.Duration, error) {
	if len(far) == 0 {
		d.endpoints.Delete(k)
		return nil, 0, nil
	}
	d.endpoints.Store(k, far)
	entry, exit := d.entry(), d.exit()
	existing = slices.DeleteFunc(slices.Clone(existing), func(slice *discoveryv1.EndpointSlice) bool { return !tunnelled(slice) })
	entryRelays, _ := entry.Attached()
	exitRelays, _ := exit.Attached()
	entryRelay, inUse := chooseEntryRelay(entryRelays, existing)
	facts := tunnelFacts{
		leadingFor:  time.Since(d.leadingSince),
		attached:    len(entryRelays) > 0 && len(exitRelays) > 0,
		detachedFor: max(time.Since(entry.LastAttached()), time.Since(exit.LastAttached())),
		// Where the agent is its own entry, the last leader's address will not come back.
		wouldMove: len(existing) > 0 && !inUse && entryRelay.Name != contract.AgentName,
	}
	switch facts.state() {
	case tunnelAbandoned:
		return existing, 0, nil
	case tunnelDown:
		return nil, 0, nil
	case tunnelReconnecting, tunnelAwaitingRelay:
		return existing, recheckInterval, nil
	case tunnelUp:
	}
	wanted, err := d.openRoutes(ctx, entry, entryRelay, k, service, far, existing)
	if err != nil {
		return nil, 0, err
	}
	return wanted, routeRenewal, nil
}

// openRoutes has the entry relay listen on a port for each port of each endpoint, and returns the slices that name those.
func (d *direction) openRoutes(ctx context.Context, entry end, entryRelay relay.Pod,
	k key, service *corev1.Service, far []endpoint, existing []*discoveryv1.EndpointSlice,
) ([]*discoveryv1.EndpointSlice, error) {
	old := byName(existing)
	var wanted []*discoveryv1.EndpointSlice
	var routes []relay.Route
	for _, e := range far {
		if !d.fromHome {
			e.pod = nil // It names a pod at home.
		}
		slice := tunnelSlice(d.link.ID, service, entryRelay, e)
		for _, port := range e.ports {
			routes = append(routes, relay.Route{ID: strings.Join([]string{k.Namespace, k.Name, *port.Name, e.id}, "/"), Port: portOf(old[slice.Name], *port.Name)})
		}
		wanted = append(wanted, slice)
	}
	numbers, err := entry.Listen(ctx, entryRelay, routes)
	if err != nil {
		return nil, err
	}
	for _, slice := range wanted {
		for i := range slice.Ports {
			slice.Ports[i].Port, numbers = &numbers[0], numbers[1:]
		}
	}
	return wanted, nil
}

// chooseEntryRelay keeps to the pod that a Service's slices have, and otherwise spreads Services over all.
func chooseEntryRelay(open []relay.Pod, existing []*discoveryv1.EndpointSlice) (entryRelay relay.Pod, inUse bool) {
	for _, slice := range existing {
		for _, e := range slice.Endpoints {
			if at := slices.IndexFunc(open, func(pod relay.Pod) bool { return pod.IP == e.Addresses[0] }); at >= 0 {
				return open[at], true
			}
		}
	}
	if len(open) > 0 {
		entryRelay = open[rand.N(len(open))]
	}
	return entryRelay, false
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
