package relay

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// background runs f until the test ends.
func background(t *testing.T, f func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { f(t.Context()) })
	t.Cleanup(running.Wait)
}

// server serves each connection with handle, and returns its address.
func server(t *testing.T, handle func(*net.TCPConn)) string {
	listener := listen(t)
	background(t, func(ctx context.Context) {
		_ = acceptAll(ctx, listener, func(_ context.Context, conn net.Conn) { handle(conn.(*net.TCPConn)) })
	})
	return listener.Addr().String()
}

func echo(conn *net.TCPConn) { _, _ = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}) }

func flood(conn *net.TCPConn) { _, _ = io.Copy(conn, rand.Reader) }

func to(address string) DialFunc {
	return func(ctx context.Context, _ string) (io.ReadWriteCloser, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
}

// line carries a stream, and loses all that is sent while it is cut.
type line struct {
	net.Conn
	cut *atomic.Bool
}

func (l line) Write(p []byte) (int, error) {
	if l.cut.Load() {
		return len(p), nil
	}
	return l.Conn.Write(p)
}

func (l line) Read(p []byte) (int, error) {
	for {
		if n, err := l.Conn.Read(p); err != nil || !l.cut.Load() {
			return n, err
		}
	}
}

// pair is a relay with its agent.
type pair struct {
	relay  *Relay
	client *Client
	cut    atomic.Bool
}

// newPair gives the relay a port for each of the agent's targets, and one for "unlisted".
func newPair(t *testing.T, silence time.Duration, agents, relays Targets) *pair {
	log := slog.New(slog.DiscardHandler)
	p := &pair{relay: &Relay{
		Attach: listen(t), Ports: map[string]net.Listener{"unlisted": listen(t)},
		Targets: relays, IP: "192.0.2.7", Silence: silence, Log: log,
	}}
	for name := range agents {
		p.relay.Ports[name] = listen(t)
	}
	p.client = &Client{Targets: agents, Silence: silence, Log: log,
		Connect: func(ctx context.Context, _ string) (io.ReadWriteCloser, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.relay.Attach.Addr().String())
			return line{conn, &p.cut}, err
		}}
	background(t, func(ctx context.Context) {
		if err := p.relay.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	background(t, func(ctx context.Context) { p.client.Run(ctx, []string{"relay-0"}) })
	return p
}

func dial(t *testing.T, listener net.Listener) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
	return conn.(*net.TCPConn)
}

func roundTrip(conn io.ReadWriter) error {
	sent := []byte(rand.Text())
	if _, err := conn.Write(sent); err != nil {
		return err
	}
	got := make([]byte, len(sent))
	if _, err := io.ReadFull(conn, got); err != nil {
		return err
	}
	if !bytes.Equal(got, sent) {
		return errors.New("the echo differs from what was sent")
	}
	return nil
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func TestBothEndsOpenConnectionsThatHalfClose(t *testing.T) {
	// It answers only after the EOF, with more than a window.
	late := to(server(t, func(conn *net.TCPConn) {
		all, _ := io.ReadAll(conn)
		_, _ = conn.Write(all)
	}))
	p := newPair(t, 0, Targets{"late": late}, Targets{"late": late})
	fromAgent, err := p.client.Dial(t.Context(), "late", "")
	if err != nil {
		t.Fatal(err)
	}
	defer fromAgent.Close()
	sent := make([]byte, 3*firstWindow+1)
	rand.Read(sent)
	for name, conn := range map[string]interface {
		io.ReadWriter
		CloseWrite() error
	}{"relay": dial(t, p.relay.Ports["late"]), "agent": fromAgent} {
		if _, err := conn.Write(sent); err != nil {
			t.Fatal(name, err)
		}
		if err := conn.CloseWrite(); err != nil {
			t.Fatal(name, err)
		}
		if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("from the %s: got %d of %d bytes back, error %v", name, len(got), len(sent), err)
		}
	}
	if pods, _ := p.client.Attached(); len(pods) != 1 || pods[0].IP != "192.0.2.7" {
		t.Errorf("the relay's pods are %v", pods)
	}
}

func TestOnlyListedTargetsAreReachable(t *testing.T) {
	var reached atomic.Bool
	address := server(t, func(*net.TCPConn) { reached.Store(true) })
	p := newPair(t, 0, Targets{"agents-own": to(address)}, nil)
	if err := roundTrip(dial(t, p.relay.Ports["unlisted"])); err == nil {
		t.Error("the agent carried a connection to a target that it does not list")
	}
	for _, target := range []string{"agents-own", address, "", strings.Repeat("x", 2*maxText)} {
		conn, err := p.client.Dial(t.Context(), target, address)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, errRefused) {
			t.Errorf("target %.20q: got %v, want a refusal", target, err)
		}
		_ = conn.Close()
	}
	if reached.Load() {
		t.Error("the server was dialled")
	}
}

func TestASlowReaderStallsNoOtherConnection(t *testing.T) {
	stalled := make(chan struct{})
	source := server(t, func(conn *net.TCPConn) {
		for err := error(nil); err == nil; _, err = conn.Write(make([]byte, 64<<10)) {
			_ = conn.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
		}
		close(stalled)
	})
	p := newPair(t, 0, Targets{"source": to(source), "echo": to(server(t, echo))}, nil)
	slow := dial(t, p.relay.Ports["source"])
	<-stalled
	other := dial(t, p.relay.Ports["echo"])
	for range 100 {
		if err := roundTrip(other); err != nil {
			t.Fatal(err)
		}
	}
	if n, err := io.Copy(io.Discard, slow); err != nil || n > 64<<20 {
		t.Errorf("the slow reader's source got rid of %d bytes before it was held back; error %v", n, err)
	}
}

func TestAReaderThatLeavesFreesItsSource(t *testing.T) {
	freed := make(chan struct{})
	p := newPair(t, 0, Targets{"flood": to(server(t, func(conn *net.TCPConn) { flood(conn); close(freed) }))}, nil)
	reader := dial(t, p.relay.Ports["flood"])
	if _, err := io.CopyN(io.Discard, reader, firstWindow); err != nil {
		t.Fatal(err)
	}
	_ = reader.Close()
	<-freed
	eventually(t, "both ends forget the connection", func() bool {
		atAgent, _ := p.client.relays.list()
		atRelay, _ := p.relay.agents.list()
		return atAgent[0].mux.NumStreams()+atRelay[0].mux.NumStreams() == 0
	})
}

func TestAWriterThatNeverReadFreesItsEcho(t *testing.T) {
	freed := make(chan struct{})
	p := newPair(t, 0, Targets{"echo": to(server(t, func(conn *net.TCPConn) { echo(conn); close(freed) }))}, nil)
	writer := dial(t, p.relay.Ports["echo"])
	for err := error(nil); err == nil; _, err = writer.Write(make([]byte, 64<<10)) {
		_ = writer.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
	}
	_ = writer.Close()
	<-freed
}

func TestACutEndsConnectionsAndNewOnesWorkAfterIt(t *testing.T) {
	var open atomic.Int32
	target := server(t, func(conn *net.TCPConn) { open.Add(1); echo(conn); open.Add(-1) })
	p := newPair(t, time.Second, Targets{"echo": to(target)}, nil)
	var conn net.Conn
	works := func() bool { conn = dial(t, p.relay.Ports["echo"]); return roundTrip(conn) == nil }
	eventually(t, "a connection works", works)

	p.cut.Store(true)
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("a cut connection gave %v, want a reset", err)
	}
	eventually(t, "the agent's end closes too", func() bool { pods, _ := p.client.Attached(); return len(pods) == 0 && open.Load() == 0 })

	p.cut.Store(false)
	eventually(t, "a new connection works", works)
}

func TestAStrayCallerDoesNotDisplaceTheAgent(t *testing.T) {
	p := newPair(t, 0, Targets{"echo": to(server(t, echo))}, nil)
	held := dial(t, p.relay.Ports["echo"])
	if err := roundTrip(held); err != nil {
		t.Fatal(err)
	}
	for _, said := range []string{"GET / HTTP/1.1\r\n", "exclave-relay/2 agent\n", strings.Repeat("x", 4096)} {
		stray := dial(t, p.relay.Attach)
		_, _ = io.WriteString(stray, said)
		if _, err := io.ReadAll(stray); err != nil && !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("%.20q: the relay kept the caller: %v", said, err)
		}
	}
	if err := errors.Join(roundTrip(held), roundTrip(dial(t, p.relay.Ports["echo"]))); err != nil {
		t.Error(err)
	}
}

func TestAStreamHoldsAThousandConnections(t *testing.T) {
	p := newPair(t, 0, Targets{"echo": to(server(t, echo))}, nil)
	conns := make([]net.Conn, 1000)
	for i := range conns {
		conns[i] = dial(t, p.relay.Ports["echo"])
	}
	for i, conn := range conns {
		if err := roundTrip(conn); err != nil {
			t.Fatal(i, err)
		}
	}
}
