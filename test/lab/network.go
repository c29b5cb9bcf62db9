package lab

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
)

// Gateway is the test's own address in a lab of whole clusters. Pods can reach it.
const Gateway = "198.18.0.254"

// network is the path of a network namespace; empty for this process's own.
type network string

func (n network) dial(ctx context.Context, protocol, address string) (conn net.Conn, err error) {
	// A name would be resolved, and perhaps dialled, by a thread outside the namespace.
	if _, err := netip.ParseAddrPort(address); n != "" && err != nil {
		return nil, fmt.Errorf("the lab dials only IP addresses: %w", err)
	}
	err = n.enter(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, protocol, address)
		return err
	})
	return conn, err
}

// Dial connects from Gateway. It suits http.Transport.DialContext.
func (l *Lab) Dial(ctx context.Context, protocol, address string) (net.Conn, error) {
	return l.network.dial(ctx, protocol, address)
}

// Dial connects from the cluster's node, which reaches its pods and Services.
func (c *Cluster) Dial(ctx context.Context, protocol, address string) (net.Conn, error) {
	return c.network.dial(ctx, protocol, address)
}

// Listen listens inside the lab: at Gateway, for pods to call.
func (l *Lab) Listen(protocol, address string) (listener net.Listener, err error) {
	err = l.network.enter(func() (err error) {
		listener, err = net.Listen(protocol, address)
		return err
	})
	return listener, err
}

// GitServer starts a Git server that the lab's commands and pods can reach.
func (l *Lab) GitServer(t testing.TB, opts gitserver.Options) *gitserver.Server {
	t.Helper()
	if l.network != "" {
		opts.Host, opts.Listen = Gateway, l.Listen
	}
	return gitserver.Start(t, opts)
}

// Cut drops a whole cluster's packets to and from everything, until Heal or the
// end of the test. Its own clients, and Kubectl, still reach it.
func (c *Cluster) Cut(t testing.TB) { t.Helper(); c.fault(t, "cut", c.Name) }

// CutFrom is Cut for the packets of one other cluster.
func (c *Cluster) CutFrom(t testing.TB, other string) { t.Helper(); c.fault(t, "cut", c.Name, other) }

// NAT lets a whole cluster dial out, and lets no other cluster dial it, until Heal or the end of the test.
func (c *Cluster) NAT(t testing.TB) { t.Helper(); c.fault(t, "nat", c.Name) }

// Heal undoes this cluster's Cut, CutFrom and NAT.
func (c *Cluster) Heal(t testing.TB) {
	t.Helper()
	Run(t, c.lab.sh("heal", c.Name)).OK(t)
}

func (c *Cluster) fault(t testing.TB, args ...string) {
	t.Helper()
	Run(t, c.lab.sh(args...)).OK(t)
	t.Cleanup(func() { c.Heal(t) })
}
