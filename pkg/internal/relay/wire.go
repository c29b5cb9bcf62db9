package relay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
)

// protocol opens what each end first says. An agent and a relay of different
// releases meet during an upgrade, so it changes only when they could not work together.
const protocol = "exclave-relay/1"

// greet says that this end speaks the protocol, with one detail about itself.
func greet(w io.Writer, detail string) error {
	_, err := fmt.Fprintf(w, "%s %s\n", protocol, detail)
	return err
}

// readGreeting returns the other end's detail. It reads nothing past the greeting.
func readGreeting(r io.Reader) (string, error) {
	const longest = 128
	line := make([]byte, longest)
	for n := range line {
		if _, err := io.ReadFull(r, line[n:n+1]); err != nil {
			return "", fmt.Errorf("reading the greeting: %w", err)
		}
		if line[n] != '\n' {
			continue
		}
		if detail, ok := strings.CutPrefix(string(line[:n]), protocol+" "); ok {
			return detail, nil
		}
		break
	}
	return "", errors.New("the other end does not speak " + protocol)
}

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
