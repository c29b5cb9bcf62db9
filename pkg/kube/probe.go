package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	probeInterval = 3 * time.Second
	probeTimeout  = 7 * time.Second
	// probeHeadStart is a compromise: node Leases go unrenewed meanwhile, and moving ends every open stream.
	probeHeadStart = 4 * time.Second
	// toleratedFailures is how many rounds of probes may fail before a cluster that was up is down.
	toleratedFailures = 1
)

var errUnauthorized = errors.New("it refuses the link's token; run `exclave apply` where both clusters can be reached")

// Run probes the cluster until ctx ends. A cut is silent, so nothing else would notice one.
func (c *Connection) Run(ctx context.Context) {
	defer c.use(nil)
	for failures := 0; ; {
		access, changed := c.access.Get()
		if access != nil {
			err := c.probe(ctx, access)
			switch {
			case ctx.Err() != nil:
				return
			case err == nil:
				failures = 0
				c.Health.Set(Health{Up: true})
			case failures < toleratedFailures && c.Up():
				failures++
			default:
				c.fail(err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-time.After(probeInterval):
		}
	}
}

func (c *Connection) fail(err error) {
	health, _ := c.Health.Get()
	// One outage gives many different errors. The first is kept, so that the status does not churn.
	if unauthorized := errors.Is(err, errUnauthorized); health.Problem == "" || health.Unauthorized != unauthorized {
		c.Health.Set(Health{Problem: fmt.Sprintf("cannot reach %s: %v", c.Name, err), Unauthorized: unauthorized})
	}
	c.use(nil)
}

// probe keeps the endpoint in use if it answers, and otherwise moves to the first that does.
func (c *Connection) probe(ctx context.Context, access *Access) error {
	endpoints := access.Endpoints
	var inUse *session
	if active := c.active.Load(); active != nil {
		if at := slices.Index(endpoints, active.endpoint); at >= 0 {
			endpoints, inUse = slices.Concat(endpoints[at:at+1], endpoints[:at], endpoints[at+1:]), active.session
		}
	}
	chosen, s, errs := failover{
		headStart: probeHeadStart,
		timeout:   probeTimeout,
		inUse:     inUse,
		open: func(i int) (*session, error) {
			if i == 0 && inUse != nil {
				return inUse, nil
			}
			return endpoints[i].open()
		},
		probe: func(ctx context.Context, s *session) error { return ignoreHiddenReadyz(s.ready(ctx, access.Token)) },
	}.choose(ctx, len(endpoints))
	switch {
	case s != nil:
		if s != inUse {
			c.use(&activeEndpoint{endpoints[chosen], s})
		}
		return nil
	case len(errs) == 0:
		return errNoEndpoints
	case slices.ContainsFunc(errs, apierrors.IsUnauthorized):
		return errUnauthorized
	}
	return errs[0]
}

// ignoreHiddenReadyz passes a server that takes the token, and will not show /readyz.
func ignoreHiddenReadyz(err error) error {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if answered && status.ErrStatus.Code < http.StatusInternalServerError && !apierrors.IsUnauthorized(err) {
		return nil
	}
	return err
}

// use switches endpoints, and ends the old one's watches so that they start again.
func (c *Connection) use(next *activeEndpoint) {
	if old := c.active.Swap(next); old != nil {
		old.session.close()
	}
}
