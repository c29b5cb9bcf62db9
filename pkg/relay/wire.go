package relay

import (
	"encoding/binary"
	"io"
	"sync/atomic"
)

// frameHeaderSize is yamux's.
const frameHeaderSize = 12

// wire is what yamux reads and writes.
type wire struct {
	io.ReadWriteCloser
	heard atomic.Bool
	// held is a frame's header while it waits for its body.
	held []byte
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.ReadWriteCloser.Read(p)
	if n > 0 {
		w.heard.Store(true)
	}
	return n, err
}

// Write joins a data frame's header to its body. yamux writes them apart, and
// each write wakes the API server, the kubelet and the container runtime.
func (w *wire) Write(p []byte) (int, error) {
	const dataFrame = 0
	if len(w.held) > 0 {
		frame := append(w.held, p...)
		w.held = frame[:0]
		if _, err := w.ReadWriteCloser.Write(frame); err != nil {
			return 0, err
		}
		return len(p), nil
	}
	if len(p) == frameHeaderSize && p[1] == dataFrame && binary.BigEndian.Uint32(p[8:]) > 0 {
		w.held = append(w.held, p...)
		return len(p), nil
	}
	return w.ReadWriteCloser.Write(p)
}
