package streams

import (
	"context"
	"io"
	"net"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// homeConn is a pod's connection to the home API server. Once home is out of reach it is
// silent, and it ends only when home is back. The relay does the same when its stream
// is cut, which the stream of an agent that runs in the host is not.
type homeConn struct {
	conn net.Conn
	// awaitHome returns when home answers, or the connection is closed.
	awaitHome func()
	stop      context.CancelFunc
}

func newHomeConn(ctx context.Context, home *kube.Connection, conn net.Conn) io.ReadWriteCloser {
	ctx, stop := context.WithCancel(ctx)
	return &homeConn{conn: conn, awaitHome: func() { home.AwaitUp(ctx) }, stop: stop}
}

// deadConn stands for a connection that could not be made.
func deadConn() net.Conn {
	conn, far := net.Pipe()
	_ = far.Close()
	return conn
}

func (c *homeConn) Read(p []byte) (int, error) {
	n, err := c.conn.Read(p)
	if n > 0 {
		return n, nil // The next Read has the error too.
	}
	c.awaitHome()
	return 0, err
}

// Write leaves a failure for Read to report.
func (c *homeConn) Write(p []byte) (int, error) {
	_, _ = c.conn.Write(p)
	return len(p), nil
}

func (c *homeConn) Close() error {
	c.stop()
	return c.conn.Close()
}
