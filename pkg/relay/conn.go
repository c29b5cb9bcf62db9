package relay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-yamux/v5"
)

// A yamux stream cannot tell "I have finished writing" from "I have gone", and
// TCP programs need both. So data travels in records, each after its length.
// An empty record ends the writing, and the stream's own end means gone.
const (
	lengthSize = 4
	// frameHeaderSize is yamux's.
	frameHeaderSize = 12
	// maxRecord leaves room for both headers in 64 KiB. The hops of a port-forward
	// copy 32 KiB at a time, and would send a few bytes more as a frame of their own.
	maxRecord = 64<<10 - lengthSize - frameHeaderSize
	// failureFlag, in a length, marks a record that says why the connection failed.
	failureFlag = 1 << 31
	// maxText bounds a request, and a failure's text.
	maxText = 1024
)

var (
	// errGone is the error of a connection that the other end closed before it finished writing.
	errGone    = fmt.Errorf("the other end closed the connection: %w", io.ErrUnexpectedEOF)
	errRefused = errors.New("the other end refused")
)

// Conn is one connection of a stream. One goroutine may read while another writes.
type Conn struct {
	stream *yamux.Stream
	closed atomic.Bool
	// finished is set once the other end has finished writing.
	finished atomic.Bool

	length     [lengthSize]byte
	lengthRead int
	unread     int
}

func (c *Conn) Read(p []byte) (int, error) {
	for c.unread == 0 {
		if c.finished.Load() {
			return 0, io.EOF
		}
		if err := c.nextRecord(); err != nil {
			return 0, err
		}
	}
	n, err := c.stream.Read(p[:min(len(p), c.unread)])
	c.unread -= n
	return n, c.explain(err)
}

// nextRecord keeps a partial length, so that a Read can go on after a deadline.
func (c *Conn) nextRecord() error {
	n, err := io.ReadFull(c.stream, c.length[c.lengthRead:])
	c.lengthRead += n
	if err != nil {
		return c.explain(err)
	}
	c.lengthRead = 0
	length := binary.BigEndian.Uint32(c.length[:])
	if length&failureFlag != 0 {
		text, _ := io.ReadAll(io.LimitReader(c.stream, maxText))
		return fmt.Errorf("%w: %s", errRefused, text)
	}
	c.unread = int(length)
	c.finished.Store(length == 0)
	return nil
}

func (c *Conn) Write(p []byte) (int, error) {
	written := 0
	for data := range slices.Chunk(p, maxRecord) {
		record := make([]byte, lengthSize+len(data))
		copy(record[lengthSize:], data)
		if err := c.writeRecord(record); err != nil {
			return written, err
		}
		written += len(data)
	}
	return written, nil
}

// writeRecord sends the data that follows the room left for its length.
func (c *Conn) writeRecord(record []byte) error {
	binary.BigEndian.PutUint32(record, uint32(len(record)-lengthSize))
	_, err := c.stream.Write(record)
	return c.explain(err)
}

// CloseWrite gives the other end an EOF, and leaves it free to answer.
func (c *Conn) CloseWrite() error { return c.writeRecord(make([]byte, lengthSize)) }

// Close ends the connection in both directions.
func (c *Conn) Close() error {
	c.closed.Store(true)
	_ = c.stream.SetDeadline(time.Now())
	if c.finished.Load() {
		return c.stream.Close()
	}
	// The other end may be waiting for room to write. It can still read what came before the reset.
	return errors.Join(c.stream.CloseWrite(), c.stream.Reset())
}

// SetReadDeadline is as in net.Conn.
func (c *Conn) SetReadDeadline(t time.Time) error { return c.stream.SetReadDeadline(t) }

// fail closes a connection on which nothing was written, and tells the other end why.
func (c *Conn) fail(cause error) {
	text := cause.Error()
	_, _ = c.stream.Write(append(binary.BigEndian.AppendUint32(nil, failureFlag), text[:min(len(text), maxText)]...))
	_ = c.stream.Close()
}

// awaitClose returns once either end has closed a connection that was read to its EOF.
func (c *Conn) awaitClose() error {
	_, err := c.stream.Read(make([]byte, 1))
	if err == nil {
		return errors.New("the other end wrote after its EOF")
	}
	return c.explain(err)
}

func (c *Conn) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case c.closed.Load():
		return net.ErrClosed
	case c.stream.Session().IsClosed():
		return ErrCut
	case errors.Is(err, yamux.ErrTimeout):
		return err
	default:
		return errGone
	}
}

// writeRequest sends a connection's first record.
func (c *Conn) writeRequest(target, argument string) error {
	_, err := c.Write([]byte(target + " " + argument))
	return err
}

func (c *Conn) readRequest() (target, argument string, err error) {
	if err := c.nextRecord(); err != nil {
		return "", "", err
	}
	if c.unread > maxText {
		return "", "", fmt.Errorf("the request is longer than %d bytes", maxText)
	}
	request := make([]byte, c.unread)
	if _, err := io.ReadFull(c, request); err != nil {
		return "", "", err
	}
	target, argument, _ = strings.Cut(string(request), " ")
	return target, argument, nil
}
