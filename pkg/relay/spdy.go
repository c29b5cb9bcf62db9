package relay

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/moby/spdystream/spdy"
	corev1 "k8s.io/api/core/v1"
)

// A kubelet expects this pair of SPDY streams for one forwarded connection.
const (
	problemStream spdy.StreamId = 1
	dataStream    spdy.StreamId = 3
)

const (
	spdyHeaderSize = 8
	controlBit     = 1 << 31
	// longestSPDYFrame is far below what SPDY allows, and bounds the buffer for writes.
	longestSPDYFrame = 1 << 17
)

var errForwardRefused = errors.New("the kubelet refused the connection")

// forwarded is one forwarded connection, which owns its SPDY connection.
//
// It reads SPDY's frames itself. spdystream keeps a megabyte and a dozen goroutines for each
// connection, nearly all for compressed headers, of which this sends two and needs none.
type forwarded struct {
	conn io.ReadWriteCloser

	// Only the reader uses these. unread is what is left of a frame of data, and finished is true if no other follows.
	header   [spdyHeaderSize]byte
	unread   int
	finished bool

	writing sync.Mutex
	frame   []byte

	// pings holds the ID of a ping whose answer waits for its turn, which must not hold up the reader.
	pings     chan [4]byte
	stop      func()
	answering sync.WaitGroup
}

// forward opens a forwarded connection to a port.
func forward(upgraded io.ReadWriteCloser, port int) (*forwarded, error) {
	openings, err := openingFrames(port)
	if err != nil {
		return nil, err
	}
	f := &forwarded{conn: upgraded, pings: make(chan [4]byte, 1)}
	for _, opening := range openings {
		if err := f.open(opening); err != nil {
			return nil, err
		}
	}
	closed := make(chan struct{})
	f.stop = sync.OnceFunc(func() { close(closed) })
	f.answering.Go(func() { f.answerPings(closed) })
	return f, nil
}

// open sends the frame that opens a stream, and waits for the reply.
func (f *forwarded) open(opening []byte) error {
	if _, err := f.conn.Write(opening); err != nil {
		return err
	}
	for {
		switch kind, err := f.nextFrame(); {
		case err != nil:
			return err
		case kind == spdy.TypeSynReply:
			return nil
		case kind == spdy.TypeRstStream, f.finished, f.unread > 0:
			return errForwardRefused
		}
	}
}

func openingFrames(port int) (frames [][]byte, err error) {
	var encoded bytes.Buffer
	framer, err := spdy.NewFramer(&encoded, nil)
	if err != nil {
		return nil, err
	}
	for _, stream := range []struct {
		id   spdy.StreamId
		kind string
	}{{problemStream, corev1.StreamTypeError}, {dataStream, corev1.StreamTypeData}} {
		headers := http.Header{}
		headers.Set(corev1.PortHeader, strconv.Itoa(port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		headers.Set(corev1.StreamType, stream.kind)
		if err := framer.WriteFrame(&spdy.SynStreamFrame{StreamId: stream.id, Headers: headers}); err != nil {
			return nil, err
		}
		frames = append(frames, bytes.Clone(encoded.Next(encoded.Len())))
	}
	return frames, nil
}

func (f *forwarded) Read(p []byte) (int, error) {
	for f.unread == 0 {
		if f.finished {
			return 0, io.EOF
		}
		if _, err := f.nextFrame(); err != nil {
			return 0, err
		}
	}
	n, err := f.conn.Read(p[:min(len(p), f.unread)])
	f.unread -= n
	if errors.Is(err, io.EOF) && f.unread > 0 {
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

// nextFrame reads one frame, but for the data in it, and returns the kind of a control frame.
func (f *forwarded) nextFrame() (kind spdy.ControlFrameType, err error) {
	if _, err := io.ReadFull(f.conn, f.header[:]); err != nil {
		return 0, err
	}
	first, flags, length := binary.BigEndian.Uint32(f.header[:]), f.header[4], int(binary.BigEndian.Uint32(f.header[4:])&spdy.MaxDataLength)
	switch {
	case first&controlBit != 0:
		kind = spdy.ControlFrameType(first)
		return kind, f.control(kind, length)
	case spdy.StreamId(first) == dataStream:
		f.unread, f.finished = length, spdy.DataFlags(flags)&spdy.DataFlagFin != 0
	case length > 0:
		// A problem ends the connection. The mere end of their stream can overtake the last data.
		f.finished = true
		_ = f.conn.Close()
	}
	return 0, nil
}

// control reads the rest of a control frame. Each that matters here begins with the ID of a stream or a ping.
func (f *forwarded) control(kind spdy.ControlFrameType, length int) error {
	var id [4]byte
	begun, err := io.ReadFull(f.conn, id[:min(length, len(id))])
	if err == nil {
		_, err = io.CopyN(io.Discard, f.conn, int64(length-begun))
	}
	switch {
	case err != nil:
		return err
	case kind == spdy.TypePing:
		select {
		case f.pings <- id:
		default:
		}
	case kind == spdy.TypeGoAway, kind == spdy.TypeRstStream && spdy.StreamId(binary.BigEndian.Uint32(id[:])) == dataStream:
		f.finished = true
	}
	return nil
}

// answerPings keeps a quiet connection open: a kubelet sends its next ping only when it has the answer to the last.
func (f *forwarded) answerPings(closed <-chan struct{}) {
	for {
		select {
		case <-closed:
			return
		case id := <-f.pings:
			f.writing.Lock()
			_ = f.send(controlBit|spdy.Version<<16|uint32(spdy.TypePing), 0, id[:]) // The reader finds a broken connection too.
			f.writing.Unlock()
		}
	}
}

func (f *forwarded) Write(p []byte) (written int, err error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	for data := range slices.Chunk(p, longestSPDYFrame) {
		if err := f.send(uint32(dataStream), 0, data); err != nil {
			return written, err
		}
		written += len(data)
	}
	return written, nil
}

// CloseWrite gives the pod an EOF.
func (f *forwarded) CloseWrite() error {
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.send(uint32(dataStream), spdy.DataFlagFin, nil)
}

// send makes one write, so that a small frame is one TLS record.
func (f *forwarded) send(first uint32, flags spdy.DataFlags, body []byte) error {
	f.frame = binary.BigEndian.AppendUint32(f.frame[:0], first)
	f.frame = append(binary.BigEndian.AppendUint32(f.frame, uint32(flags)<<24|uint32(len(body))), body...)
	_, err := f.conn.Write(f.frame)
	return err
}

// Close says no farewell, which could block on a cut line.
func (f *forwarded) Close() error {
	_ = f.conn.Close()
	f.stop()
	f.answering.Wait()
	return nil
}
