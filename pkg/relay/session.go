package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/libp2p/go-yamux/v5"
)

const (
	// DefaultSilence is how long a stream may bring nothing before it counts as cut.
	DefaultSilence = 15 * time.Second
	// maxConnections bounds what the other end can make this one hold.
	maxConnections = 10_000
)

// ErrCut is the error of a connection whose stream has ended.
var ErrCut = errors.New("the stream between the agent and the relay is cut")

// Targets maps a target's name to the way to reach it. The other end can reach nothing else.
type Targets map[string]DialFunc

// DialFunc reaches one target. The argument comes from the other end, and is untrusted.
type DialFunc func(ctx context.Context, argument string) (io.ReadWriteCloser, error)

// session is one end of a stream.
type session struct {
	mux     *yamux.Session
	wire    *wire
	windows *windows
	silence time.Duration
}

// muxEnd is yamux.Client or yamux.Server.
type muxEnd func(net.Conn, *yamux.Config, func() (yamux.MemoryManager, error)) (*yamux.Session, error)

// newSession starts an end on carrier.
func newSession(end muxEnd, carrier io.ReadWriteCloser, silence time.Duration) (*session, error) {
	config := yamux.DefaultConfig()
	config.InitialStreamWindowSize, config.MaxStreamWindowSize = firstWindow, maxWindow
	// yamux refuses with no reason, so serve comes first.
	config.MaxIncomingStreams = 2 * maxConnections
	config.LogOutput = io.Discard
	// yamux's own keepalive takes a late answer for a cut, and on a slow line
	// answers queue behind data. Here any byte is a sign of life: see watch.
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = 2 * time.Minute
	s := &session{wire: &wire{carrier: carrier}, windows: &windows{now: time.Now}, silence: silence}
	var err error
	s.mux, err = end(s.wire, config, s.windows.open)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// serve dials what the other end asks for until the stream ends, and says why it did.
func (s *session) serve(ctx context.Context, targets Targets, log *slog.Logger) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer s.mux.Close()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	context.AfterFunc(ctx, func() { _ = s.mux.Close() })
	tasks.Go(func() { end(s.watch(ctx, &tasks)) })

	for {
		stream, err := s.mux.AcceptStream()
		if err != nil {
			end(fmt.Errorf("the stream ended: %w", err))
			return context.Cause(ctx)
		}
		if s.mux.NumStreams() > maxConnections {
			(&Conn{stream: stream}).fail(fmt.Errorf("the stream already carries %d connections", maxConnections))
			continue
		}
		tasks.Go(func() {
			if err := s.answer(ctx, &Conn{stream: stream}, targets); err != nil && ctx.Err() == nil {
				log.Warn("cannot carry a connection", "error", err)
			}
		})
	}
}

// watch pings the other end, and returns once it has been silent for too long.
// It counts ticks, not time, so a pause of this process is not taken for a cut.
func (s *session) watch(ctx context.Context, tasks *sync.WaitGroup) error {
	const ticksOfSilence = 5
	ticker := time.NewTicker(s.silence / ticksOfSilence)
	defer ticker.Stop()
	for silent := 0; silent < ticksOfSilence; {
		tasks.Go(s.ping)
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		silent++
		if s.wire.heard.Swap(false) {
			silent = 0
		}
	}
	return fmt.Errorf("nothing came over the stream for %s", s.silence)
}

func (s *session) ping() {
	if roundTrip, err := s.mux.Ping(); err == nil {
		s.windows.observe(roundTrip)
	}
}

func (s *session) answer(ctx context.Context, conn *Conn, targets Targets) error {
	far, err := s.dial(ctx, conn, targets)
	if err != nil {
		conn.fail(err)
		return err
	}
	return Splice(conn, far)
}

func (s *session) dial(ctx context.Context, conn *Conn, targets Targets) (io.ReadWriteCloser, error) {
	_ = conn.SetReadDeadline(time.Now().Add(4 * s.silence))
	target, argument, err := conn.readRequest()
	if err != nil {
		return nil, fmt.Errorf("reading a connection's target: %w", err)
	}
	_ = conn.SetReadDeadline(time.Time{})
	dial, listed := targets[target]
	if !listed {
		return nil, fmt.Errorf("%q is not a target of this link", target)
	}
	return dial(ctx, argument)
}

// open starts a connection without waiting for the other end, whose refusal is
// the error of the first Read.
func (s *session) open(ctx context.Context, target, argument string) (*Conn, error) {
	stream, err := s.mux.OpenStream(ctx)
	if err != nil {
		return nil, ErrCut
	}
	conn := &Conn{stream: stream}
	if err := conn.writeRequest(target, argument); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}
