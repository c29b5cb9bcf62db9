// Package relay carries connections between a cluster and an agent that can
// reach only that cluster's API server.
//
// The agent port-forwards to a relay pod, and multiplexes connections over that
// one stream. Either end can open one, by naming a target. The other end dials
// the targets that it was configured with, and refuses all others. Each
// connection has its own window, so a slow reader holds up only its own writer.
package relay

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"time"

	"github.com/libp2p/go-yamux/v5"
	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay/callers"
)

// Relay is the end of the stream that runs as a pod.
type Relay struct {
	// Attach must listen on loopback. Then only a port-forward reaches it, and
	// the cluster's RBAC says who may attach.
	Attach net.Listener
	// Ports hands each listener's connections to the agent's target of that name.
	Ports map[string]net.Listener
	// Targets is all that the agent can reach through this relay.
	Targets Targets
	// Services, if set, lets the agent carry Services through this relay.
	Services *Services
	// Judged, if set, picks the connections whose callers the agent is told, and must then check.
	Judged func(ctx context.Context, target string, caller netip.Addr) bool
	// IP is the pod's, which the relay tells the agent.
	IP string
	// Silence defaults to DefaultSilence.
	Silence time.Duration
	Log     *slog.Logger

	agents attachments
}

// Run serves until ctx ends, and closes the listeners.
func (r *Relay) Run(ctx context.Context) error {
	listeners, ctx := errgroup.WithContext(ctx)
	if r.Services != nil {
		ports := NewPorts(ctx, func(ctx context.Context, call Call) {
			_ = r.carry(ctx, call.Client, call.From, ServiceTarget(call.Protocol), call.Route)
		})
		defer ports.Close()
		r.Targets[contract.TargetListen] = ports.answerListen
		r.Targets[contract.TargetService], r.Targets[contract.TargetServiceUDP] = r.Services.dial, r.Services.dial
		listeners.Go(func() error { r.Services.withdrawWhileDetached(ctx, &r.agents, r.Log); return nil })
	}
	listeners.Go(func() error { return acceptAll(ctx, r.Attach, r.serveAgent) })
	for target, listener := range r.Ports {
		listeners.Go(func() error {
			if port, isTCP := listener.(*net.TCPListener); isTCP && target == contract.TargetAPI {
				return r.serveAPI(ctx, port)
			}
			return acceptAll(ctx, listener, func(ctx context.Context, client net.Conn) {
				_ = r.carry(ctx, client, callers.Source(client.RemoteAddr()), target, "")
			})
		})
	}
	return listeners.Wait()
}

// Open starts a connection to one of the agent's targets. A refusal is the error of the first Read.
func (r *Relay) Open(ctx context.Context, target, argument string) (*Conn, error) {
	return r.agents.open(ctx, target, argument)
}

func (r *Relay) serveAgent(ctx context.Context, carrier net.Conn) {
	silence := cmp.Or(r.Silence, DefaultSilence)
	_ = carrier.SetDeadline(time.Now().Add(silence))
	_, err := readGreeting(carrier)
	if err = errors.Join(err, greet(carrier, r.IP)); err != nil {
		r.Log.Warn("refused a caller that is no agent", "error", err)
		return
	}
	_ = carrier.SetDeadline(time.Time{})
	stream, err := newSession(yamux.Server, carrier, silence)
	if err != nil {
		r.Log.Error("cannot start a stream", "error", err)
		return
	}
	defer r.agents.add(&attachment{session: stream})()
	r.Log.Info("the agent attached")
	r.Log.Info("the agent detached", "reason", stream.serve(ctx, r.Targets, r.Log))
}

// carry returns ErrCut if the stream ended under the connection. It has logged any other error.
func (r *Relay) carry(ctx context.Context, client io.ReadWriteCloser, caller netip.Addr, target, argument string) error {
	if r.Judged != nil && r.Judged(ctx, target, caller) {
		argument = withCaller(argument, caller)
	}
	conn, err := r.agents.open(ctx, target, argument)
	if err == nil {
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		err = Splice(conn, client)
	}
	if err != nil && !errors.Is(err, ErrCut) && ctx.Err() == nil {
		r.Log.Warn("cannot carry a connection", "target", target, "client", caller, "error", err)
	}
	return err
}
