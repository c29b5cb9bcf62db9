package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/kube/stagger"
)

const (
	probeInterval = 3 * time.Second
	probeTimeout  = 7 * time.Second
	// headStart is how long an endpoint may be silent before the next is tried too.
	// Node Leases go unrenewed meanwhile, and moving ends every open stream.
	headStart = 4 * time.Second
	// tolerated is how many rounds of probes may fail before a cluster that was up is down.
	tolerated = 1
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
			case failures < tolerated && c.Up():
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
	// One outage words its errors in many ways. The first stands, so that status stays still.
	if unauthorized := errors.Is(err, errUnauthorized); health.Problem == "" || health.Unauthorized != unauthorized {
		c.Health.Set(Health{Problem: fmt.Sprintf("cannot reach %s: %v", c.Name, err), Unauthorized: unauthorized})
	}
	c.use(nil)
}

// probe keeps the endpoint in use if it answers, and otherwise moves to the first that does.
func (c *Connection) probe(ctx context.Context, access *Access) error {
	current, endpoints := c.session.Load(), access.Endpoints
	sessions := make([]*session, len(endpoints))
	if current != nil {
		if at := slices.Index(endpoints, current.endpoint); at >= 0 {
			endpoints, sessions[0] = slices.Concat(endpoints[at:at+1], endpoints[:at], endpoints[at+1:]), current
		}
	}
	winner, errs := stagger.First(ctx, len(endpoints), headStart, func(ctx context.Context, i int) (err error) {
		if sessions[i] == nil {
			if sessions[i], err = newSession(endpoints[i]); err != nil {
				return err
			}
		}
		return sessions[i].ready(ctx, access.Token)
	})
	for i, s := range sessions {
		switch {
		case s == nil || s == current:
		case i == winner:
			c.use(s)
		default:
			s.dialer.CloseAll()
		}
	}
	if winner >= 0 {
		return nil
	}
	if len(errs) == 0 {
		return errors.New("it has no endpoints")
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return errors.Is(err, errUnauthorized) }); i >= 0 {
		return errs[i]
	}
	return errs[0]
}

// use switches sessions, and ends the old one's watches so that they start again.
func (c *Connection) use(s *session) {
	if old := c.session.Swap(s); old != nil {
		old.dialer.CloseAll()
	}
}
