package relay

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
)

// An echo server stands in for the home API server, and a bare connection for a client that waits.
func TestACutLooksLikeAPartitionOnTheAPIPort(t *testing.T) {
	t.Parallel()
	const silence, moment = 500 * time.Millisecond, 100 * time.Millisecond
	port, err := ListenTCP(t.Context(), "127.0.0.1:0")
	must.Succeed(t, err)
	log, cut := slog.New(slog.DiscardHandler), new(atomic.Bool)
	r := &Relay{Attach: listen(t), Ports: map[string]net.Listener{contract.TargetAPI: port}, IP: "192.0.2.7", Silence: silence, Log: log}
	agent := &Client{Targets: Targets{contract.TargetAPI: to(server(t, echo))}, Silence: silence, Log: log,
		Connect: func(ctx context.Context, _ string) (io.ReadWriteCloser, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.Attach.Addr().String())
			return line{conn, cut}, err
		}}
	background(t, func(ctx context.Context) { _ = r.Run(ctx) })
	background(t, func(ctx context.Context) { agent.Run(ctx, []string{"relay-0"}) })
	r.agents.await(t.Context())
	held := dial(t, port)
	must.Succeed(t, roundTrip(held))

	cut.Store(true)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(moment) {
		conn, err := net.DialTimeout("tcp", port.Addr().String(), moment)
		if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
			break
		}
		must.Succeed(t, err)
		must.Succeed(t, conn.Close())
		if time.Now().After(deadline) {
			t.Fatal("new connections are still answered")
		}
	}
	must.Succeed(t, held.SetReadDeadline(time.Now().Add(silence)))
	if err := roundTrip(held); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("during the cut, an open connection got %v, and not silence", err)
	}

	time.AfterFunc(moment, func() { cut.Store(false) })
	if err := roundTrip(dial(t, port)); err != nil {
		t.Errorf("a connection that was begun during the cut got %v", err)
	}
	must.Succeed(t, held.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := held.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("after the cut, the open connection got %v, and not a reset", err)
	}
}
