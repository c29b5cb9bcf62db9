package services

import (
	"time"

	"github.com/exclave-dev/exclave/pkg/relay"
)

const (
	// attachGrace is how long a new leader gives all of a relay's pods to attach.
	attachGrace = 2 * time.Second
	// abandonAfter is when the slices of a tunnel that is down have long been deleted.
	abandonAfter = time.Minute
)

// tunnelState says what to do with a Service's EndpointSlices for one direction of a tunnel.
type tunnelState string

const (
	// tunnelUp has both ends attached. The slices point at the entry relay.
	tunnelUp tunnelState = "Up"
	// tunnelReconnecting has just lost an end. The slices stay, in case it is back in a moment.
	tunnelReconnecting tunnelState = "Reconnecting"
	// tunnelAwaitingRelay has a new leader, to which the relay pod in the slices has yet to attach.
	// The slices stay, since moving them would break open connections.
	tunnelAwaitingRelay tunnelState = "AwaitingRelay"
	// tunnelDown has lacked an end for too long. The slices are deleted, so that calls go to other endpoints.
	tunnelDown tunnelState = "Down"
	// tunnelAbandoned has been down for so long that any slice must be from an agent
	// elsewhere, which has been given the link. The slices are left alone.
	tunnelAbandoned tunnelState = "Abandoned"
)

// tunnelFacts is what is known of one direction of a tunnel, for one Service.
type tunnelFacts struct {
	// leadingFor is how long this replica has been the leader.
	leadingFor time.Duration
	// attached is true while both ends have a stream, and detachedFor is how long either has had none.
	attached    bool
	detachedFor time.Duration
	// wouldMove is true if the Service has slices, and their relay pod is not attached.
	wouldMove bool
}

func (f tunnelFacts) state() tunnelState {
	// A new leader has had no streams yet, which says nothing about the tunnel.
	downFor := min(f.leadingFor, f.detachedFor)
	switch {
	case downFor > abandonAfter:
		return tunnelAbandoned
	case downFor > relay.Patience:
		return tunnelDown
	case !f.attached:
		return tunnelReconnecting
	case f.wouldMove && f.leadingFor < attachGrace:
		return tunnelAwaitingRelay
	}
	return tunnelUp
}
