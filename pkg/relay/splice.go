package relay

import (
	"cmp"
	"errors"
	"io"
	"sync"
	"time"
)

// Splice copies both ways as TCP would, and closes both sides. It returns an
// error only when the stream refused the connection or was cut.
func Splice(conn *Conn, far io.ReadWriteCloser) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer far.Close()
	defer conn.Close()

	sent, received, gone := make(chan error, 1), make(chan error, 1), make(chan error, 1)
	tasks.Go(func() { sent <- send(conn, far) })
	tasks.Go(func() {
		err := receive(far, conn)
		received <- err
		if err == nil {
			gone <- conn.awaitClose()
		}
	})

	var err error
	for finished := 0; finished < 2 && err == nil; finished++ {
		select {
		case err = <-sent:
			if errors.Is(err, errGone) {
				err = awaitLastWords(received, gone)
			}
		case err = <-received:
		case err = <-gone:
		case <-conn.stream.Session().CloseChan():
			err = ErrCut
		}
	}
	if errors.Is(err, ErrCut) {
		// A reset, where an EOF would pass half an answer off as all of it.
		if tcp, ok := far.(interface{ SetLinger(int) error }); ok {
			_ = tcp.SetLinger(0)
		}
		return err
	}
	if errors.Is(err, errRefused) {
		return err
	}
	return nil
}

// awaitLastWords gives what the other end wrote before it went, such as a refusal
// of an upload, a moment to be passed on. It returns why the connection ended.
func awaitLastWords(received, gone <-chan error) error {
	select {
	case err := <-received:
		return cmp.Or(err, errGone)
	case err := <-gone:
		return err
	case <-time.After(time.Second):
		return errGone
	}
}

func send(conn *Conn, far io.Reader) error {
	var record buffer
	for {
		n, err := far.Read(record.next()[lengthSize:])
		record.used = lengthSize + n
		if n > 0 {
			if err := conn.writeRecord(record.bytes[:record.used]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return conn.CloseWrite()
		}
		if err != nil {
			return err
		}
	}
}

func receive(far io.Writer, conn *Conn) error {
	var data buffer
	for {
		n, err := conn.Read(data.next())
		data.used = n
		if n > 0 {
			if _, err := far.Write(data.bytes[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			half, ok := far.(interface{ CloseWrite() error })
			if !ok {
				return io.EOF // Closing is the only EOF that it has.
			}
			// A side that has gone shows in the other direction, after what it had sent.
			_ = half.CloseWrite()
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// buffer starts small and grows while reads fill it. Most connections are
// watches, which are many and nearly idle.
type buffer struct {
	bytes []byte
	used  int
}

func (b *buffer) next() []byte {
	if b.used == len(b.bytes) && b.used < lengthSize+maxRecord {
		b.bytes = make([]byte, min(max(4<<10, 4*b.used), lengthSize+maxRecord))
	}
	return b.bytes
}
