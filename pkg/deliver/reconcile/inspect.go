package reconcile

import (
	"context"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// Inspect reads a cluster's record as a worker would, and writes nothing. It refuses
// a cluster that holds another's state. The caller closes the client.
func (r *Reconciler) Inspect(ctx context.Context, fleetName string, address kube.Address) (*kube.Client, state.Record, error) {
	client, record, err := r.connect(ctx, address)
	if err != nil {
		return nil, state.Record{}, err
	}
	record, err = state.WithFallback(ctx, client, record)
	if err == nil {
		err = r.Admit(fleetName, address, record)
	}
	if err != nil {
		client.Close()
		return nil, state.Record{}, err
	}
	return client, record, nil
}

// Admit refuses a record that is another fleet's or cluster's, or a later release's.
func (r *Reconciler) Admit(fleetName string, address kube.Address, record state.Record) error {
	return r.admit(member{Address: address, fleet: fleetName}, record)
}

// Remembered finds the chosen clusters, and their fleet's name, without Git.
func (r *Reconciler) Remembered(ctx context.Context) (fleetName string, clusters []kube.Address) {
	for _, m := range r.remembered(ctx) {
		fleetName, clusters = m.fleet, append(clusters, m.Address)
	}
	return fleetName, clusters
}

// StatusOf is a cluster's status, given its record or the error from reading it.
func StatusOf(record state.Record, err error) state.Status {
	if err != nil {
		return statusOfError(err)
	}
	return statusOfRecord(record)
}
