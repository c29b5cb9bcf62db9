package reconcile

import (
	"context"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// Connection is a worker's client, which readers in the same process may use. Only the worker closes it.
type Connection struct {
	*kube.Client
	address kube.Address
	lent    context.Context
}

// Lent ends before the worker closes the client.
func (c *Connection) Lent() context.Context { return c.lent }

// Borrow returns the connection of a cluster's worker, or nil if that has none within some time.
func (r *Reconciler) Borrow(ctx context.Context, address kube.Address, within time.Duration) *Connection {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	for ctx.Err() == nil {
		if view, _ := r.shared.view(); view.membership == nil || view.membership.members[address.Name].Address != address {
			return nil
		}
		updated := r.shared.nextUpdate(address.Name)
		switch known := r.shared.status(address.Name); {
		case known.session != nil && known.session.address == address && known.session.lent.Err() == nil:
			return known.session
		case known.Status.Reason == state.Unreachable:
			return nil
		}
		await(ctx, updated)
	}
	return nil
}
