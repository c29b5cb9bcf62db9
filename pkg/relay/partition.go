package relay

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay/callers"
)

// On the API port a cut looks as a partition does from a real node: nothing answers.
// Clients count their retries against their own timeouts, and an early error would
// use up in seconds the tries that are meant to last for minutes.

// ListenTCP opens a port for Relay.Ports. Go would otherwise use MPTCP, whose sockets cannot be made deaf.
func ListenTCP(ctx context.Context, address string) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	return config.Listen(ctx, "tcp", address)
}

// ignoreCallsWhileDetached leaves new connections unanswered while there is no stream.
// Their clients keep trying to connect, and get through when there is one.
func ignoreCallsWhileDetached(ctx context.Context, listener *net.TCPListener, agents *attachments, log *slog.Logger) {
	for ctx.Err() == nil {
		up, changed := agents.list()
		if err := setDeaf(listener, len(up) == 0); err != nil && ctx.Err() == nil {
			log.Warn("new API connections will be closed during a cut, and not left waiting", "error", err)
			return
		}
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

// serveAPI serves the API port until ctx ends.
func (r *Relay) serveAPI(ctx context.Context, listener *net.TCPListener) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tasks.Go(func() { ignoreCallsWhileDetached(ctx, listener, &r.agents, r.Log) })
	return acceptAll(ctx, listener, func(ctx context.Context, conn net.Conn) {
		client := conn.(*net.TCPConn)
		_ = setDeaf(client, false) // It is deaf if the listener became so during its handshake.
		if errors.Is(r.carry(ctx, lentConn{client}, callers.Source(client.RemoteAddr()), contract.TargetAPI, ""), ErrCut) {
			holdUntilAttached(ctx, client, &r.agents)
		}
	})
}

// holdUntilAttached keeps a connection that was cut open and silent, and resets it when there is a
// stream again. A client that has waited then tries again at the first moment when it can succeed.
func holdUntilAttached(ctx context.Context, client *net.TCPConn, agents *attachments) {
	var reader sync.WaitGroup
	defer reader.Wait()
	defer client.Close()
	ctx, gone := context.WithCancel(ctx)
	defer gone()
	_ = client.SetDeadline(time.Time{})
	reader.Go(func() {
		defer gone()
		_, _ = io.Copy(io.Discard, client)
	})
	agents.await(ctx)
}

// lentConn is a connection that its borrower can stop using, but not close.
type lentConn struct{ *net.TCPConn }

func (c lentConn) Close() error { return c.SetDeadline(time.Now()) }

// await returns once there is a stream that is not known to be cut, or ctx ends.
func (a *attachments) await(ctx context.Context) {
	for {
		up, changed := a.list()
		for _, stream := range up {
			if !stream.mux.IsClosed() {
				return
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
