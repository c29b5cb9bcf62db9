package chaos

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
)

// wire is a gateway's connections. While it is cut it sends no byte, so handshakes
// and pings hang too. It goes on reading, which shows what was sent during the cut.
type wire struct {
	t       testing.TB
	address string
	server  *http.Server
	cluster *lab.Cluster
	serving sync.WaitGroup

	mu       sync.Mutex
	listener net.Listener
	conns    map[*conn]bool
	mended   chan struct{} // nil while it is whole
}

func newWire(t testing.TB, c *lab.Cluster, handler http.Handler) *wire {
	w := &wire{t: t, cluster: c, address: fmt.Sprint("127.0.0.1:", lab.FreePorts(1)[0]), conns: map[*conn]bool{}}
	w.server = &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0), ConnContext: func(ctx context.Context, c net.Conn) context.Context {
		ctx, cancel := context.WithCancel(ctx)
		context.AfterFunc(c.(interface{ NetConn() net.Conn }).NetConn().(*conn).alive, cancel)
		return ctx
	}}
	w.open()
	t.Cleanup(w.shut)
	return w
}

func (w *wire) open() {
	listener, err := net.Listen("tcp", w.address)
	if err != nil {
		w.t.Error(err)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listener = listener
	certificate, key := w.cluster.ServingFiles()
	w.serving.Go(func() { _ = w.server.ServeTLS(acceptor{listener, w}, certificate, key) })
}

// shut refuses connections until open, as a dead server's port does.
func (w *wire) shut() {
	w.mu.Lock()
	_ = w.listener.Close()
	w.mu.Unlock()
	w.serving.Wait()
	w.reset()
}

// reset ends the open connections, and the requests on them.
func (w *wire) reset() {
	for _, c := range w.connections() {
		_ = c.Close()
	}
}

func (w *wire) connections() []*conn {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.conns))
}

func (w *wire) cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mended = make(chan struct{})
}

func (w *wire) mend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.mended)
	w.mended = nil
}

// await waits out a cut, and reports whether there was one.
func (w *wire) await(ctx context.Context) bool {
	w.mu.Lock()
	mended := w.mended
	w.mu.Unlock()
	if mended != nil {
		select {
		case <-mended:
		case <-ctx.Done():
		}
	}
	return mended != nil
}

type acceptor struct {
	net.Listener
	wire *wire
}

func (a acceptor) Accept() (net.Conn, error) {
	accepted, err := a.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, wire: a.wire}
	c.alive, c.end = context.WithCancel(context.Background())
	a.wire.mu.Lock()
	defer a.wire.mu.Unlock()
	a.wire.conns[c] = true
	return c, nil
}

type conn struct {
	net.Conn
	wire  *wire
	alive context.Context
	end   context.CancelFunc
}

func (c *conn) Write(data []byte) (int, error) {
	c.wire.await(c.alive)
	return c.Conn.Write(data)
}

func (c *conn) Close() error {
	defer c.end()
	c.wire.mu.Lock()
	defer c.wire.mu.Unlock()
	delete(c.wire.conns, c)
	return c.Conn.Close()
}
