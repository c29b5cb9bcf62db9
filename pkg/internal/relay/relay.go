package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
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
		ports := NewPorts(ctx, func(ctx context.Context, client net.Conn, route string) {
			r.carry(ctx, client, contract.TargetService, route)
		})
		defer ports.Close()
		r.Targets[contract.TargetListen], r.Targets[contract.TargetService] = ports.target, r.Services.dial
		listeners.Go(func() error { r.Services.withdrawWhileDetached(ctx, &r.agents, r.Log); return nil })
	}
	listeners.Go(func() error { return acceptAll(ctx, r.Attach, r.serveAgent) })
	for target, listener := range r.Ports {
		listeners.Go(func() error {
			return acceptAll(ctx, listener, func(ctx context.Context, client net.Conn) { r.carry(ctx, client, target, "") })
		})
	}
	return listeners.Wait()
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

func (r *Relay) carry(ctx context.Context, client net.Conn, target, argument string) {
	conn, err := r.agents.open(ctx, target, argument)
	if err == nil {
		err = Splice(conn, client)
	}
	if err != nil && !errors.Is(err, ErrCut) && ctx.Err() == nil {
		r.Log.Warn("cannot carry a connection", "target", target, "client", client.RemoteAddr(), "error", err)
	}
}

// acceptAll serves each connection, and closes it afterwards or when ctx ends.
// Closing the listener leaves open connections alone.
// Past maxConnections, callers wait in the listener's backlog.
func acceptAll(ctx context.Context, listener net.Listener, serve func(context.Context, net.Conn)) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	slots := make(chan struct{}, maxConnections)
	for {
		slots <- struct{}{}
		conn, err := listener.Accept()
		if err != nil {
			if errors.Is(err, net.ErrClosed) {
				tasks.Wait()
				return nil
			}
			return fmt.Errorf("accepting on %s: %w", listener.Addr(), err)
		}
		tasks.Go(func() {
			defer func() { <-slots }()
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			serve(ctx, conn)
		})
	}
}
