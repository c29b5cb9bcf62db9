package reconcile

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/lease"
)

// errForeign refuses a cluster that holds another's state.
var errForeign = errors.New("pass --adopt to take it over, or correct the kubeconfig context")

// connect dials a cluster and reads its record. The caller closes the client.
func (r *Reconciler) connect(ctx context.Context, address kube.Address) (*kube.Client, state.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	began := time.Now()
	client, err := r.Dialer.Dial(ctx, address)
	if err != nil {
		return nil, state.Record{}, err
	}
	record, err := state.Read(ctx, client)
	if err == nil {
		return client, record, nil
	}
	client.Close()
	return nil, state.Record{}, ReadFailure(ctx, client, began, err)
}

// ReadFailure words the failure of a request that began at some time, without the request's URL.
func ReadFailure(ctx context.Context, client *kube.Client, began time.Time, err error) error {
	if call, ok := errors.AsType[*url.Error](err); ok {
		err = call.Err
		if call.Timeout() || ctx.Err() != nil {
			err = fmt.Errorf("no answer in %s", time.Since(began).Round(time.Second))
		}
	}
	if apierrors.IsUnauthorized(err) {
		err = errors.New("it rejects the credentials")
	}
	return fmt.Errorf("%s: %w", client.Config.Host, err)
}

// admit says why a member's cluster must be left alone, given its record.
func (r *Reconciler) admit(m member, record state.Record) error {
	switch own := state.Owner(m.fleet, m.Name); {
	case errors.Is(record.Err, state.ErrNewer):
		return record.Err
	case !record.Exists || record.Owner == own || r.Adopt && !m.readOnly:
		return nil
	case record.Owner == "":
		return fmt.Errorf("%w, and does not say whose it is; %w", record.Err, errForeign)
	default:
		return fmt.Errorf("it holds the state of %s, not %s; %w", record.Owner, own, errForeign)
	}
}

// statusOfError is how a cluster stands whose state cannot be read or written.
func statusOfError(err error) state.Status {
	status := state.Status{Reason: state.Unreachable, Message: err.Error()}
	switch _, answered := errors.AsType[*apierrors.StatusError](err); {
	case errors.Is(err, state.ErrDamaged):
		status.Reason = state.Damaged
	case errors.Is(err, errForeign) || errors.Is(err, state.ErrNewer) || errors.Is(err, lease.ErrHeld):
		status.Reason = state.Refused
	case kube.RefusedByAdmission(err) || errors.As(err, new(state.RefusedError)):
		status.Reason = state.Refused
	case answered && (apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)):
		status.Reason = state.Refused
	}
	return status
}

// reacher dials each cluster of a fleet at most once. close ends all its clients.
func (r *Reconciler) reacher(f *fleet.Fleet) (reach links.Reach, closeAll func()) {
	clients, failures := map[string]*kube.Client{}, map[string]error{}
	reach = func(ctx context.Context, name string) (*kube.Client, error) {
		of := f.Cluster(name)
		switch {
		case of == nil:
			return nil, errors.New("it is no longer in the fleet")
		case !r.Choice.MayDial(name, of.Delivery):
			return nil, errors.New("it is a Pull cluster; run `exclave apply` with a --cluster for each end of the link")
		case clients[name] == nil && failures[name] == nil:
			var record state.Record
			clients[name], record, failures[name] = r.connect(ctx, kube.AddressOf(of))
			if failures[name] == nil {
				failures[name] = r.admit(member{Address: kube.AddressOf(of), fleet: f.Name}, record)
			}
		}
		return clients[name], failures[name]
	}
	return reach, func() {
		for _, client := range clients {
			if client != nil {
				client.Close()
			}
		}
	}
}
