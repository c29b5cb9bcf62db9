package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/kube/stagger"
)

var errNoEndpoints = errors.New("it has no endpoints")

// failover chooses among the endpoints of one cluster.
type failover struct {
	// headStart is how long an endpoint may be silent before the next is tried too.
	headStart time.Duration
	// timeout limits each endpoint's probe.
	timeout time.Duration
	open    func(i int) (*session, error)
	probe   func(context.Context, *session) error
	// lastResort, if set, is true of a failed probe whose endpoint will do when none passes.
	lastResort func(error) bool
	// inUse, if set, stays open even when it is not chosen.
	inUse *session
}

// choose returns the index and the session of the first of n endpoints to pass its probe, and
// closes the others. If none passes, it returns no session and each one's error.
func (f failover) choose(ctx context.Context, n int) (int, *session, []error) {
	sessions := make([]*session, n)
	chosen, errs := stagger.First(ctx, n, f.headStart, func(ctx context.Context, i int) error {
		s, err := f.open(i)
		if err != nil {
			return err
		}
		sessions[i] = s
		ctx, cancel := context.WithTimeout(ctx, f.timeout)
		defer cancel()
		return f.probe(ctx, s)
	})
	if chosen < 0 && f.lastResort != nil {
		chosen = slices.IndexFunc(errs, f.lastResort)
	}
	for i, s := range sessions {
		if s != nil && i != chosen && s != f.inUse {
			s.close()
		}
	}
	if chosen < 0 {
		return -1, nil, errs
	}
	return chosen, sessions[chosen], nil
}

// FirstToAnswer tries several ways to one cluster in turn. A server that has lost
// its etcd still answers, so one that is not ready is taken only if none is.
func FirstToAnswer(ctx context.Context, configs []*rest.Config) (*Client, error) {
	_, s, errs := failover{
		headStart:  time.Second,
		timeout:    4 * time.Second,
		open:       func(i int) (*session, error) { return newSession(configs[i], userAgent) },
		probe:      func(ctx context.Context, s *session) error { return s.ready(ctx, "") },
		lastResort: func(err error) bool { return apierrors.IsInternalError(err) || apierrors.IsForbidden(err) },
	}.choose(ctx, len(configs))
	switch {
	case s != nil:
		return s.client(requestTimeout)
	case len(errs) == 0:
		return nil, errNoEndpoints
	}
	if i := slices.IndexFunc(errs, apierrors.IsUnauthorized); i >= 0 {
		return nil, fmt.Errorf("it rejects the credentials: %w", errs[i])
	}
	return nil, fmt.Errorf("no endpoint answers: %w", errs[len(errs)-1])
}
