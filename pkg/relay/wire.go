package relay

import (
	"io"
	"net"
	"sync/atomic"
	"time"
)

// wire is what yamux reads and writes.
type wire struct {
	// yamux asks for a net.Conn, and uses only the methods below.
	net.Conn
	carrier io.ReadWriteCloser
	heard   atomic.Bool
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.carrier.Read(p)
	if n > 0 {
		w.heard.Store(true)
	}
	return n, err
}

func (w *wire) Write(p []byte) (int, error) { return w.carrier.Write(p) }
func (w *wire) Close() error                { return w.carrier.Close() }

// SetWriteDeadline sets none: a write that hangs ends when the session finds the line silent.
func (w *wire) SetWriteDeadline(time.Time) error { return nil }
