package relay

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/libp2p/go-yamux/v5"

	"github.com/exclave-dev/exclave/test/fuzz"
	"github.com/exclave-dev/exclave/test/must"
)

func record(data string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(data)))) + data
}

// Only a connection whose records are whole up to an empty one ends with an EOF, and it gives just their data.
func FuzzRecords(f *testing.F) {
	fuzz.Seed(f, record("api 10.0.0.1:443")+record("hello")+record(", world")+record(""), record("api ")+"\x80\x00\x00\x00refused")
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) > 128<<10 { // More would wait for the reader.
			return
		}
		near, far := net.Pipe()
		sender, err := newSession(yamux.Client, near, DefaultSilence)
		must.Succeed(t, err)
		defer sender.mux.Close()
		receiver, err := newSession(yamux.Server, far, DefaultSilence)
		must.Succeed(t, err)
		defer receiver.mux.Close()
		sent, err := sender.mux.OpenStream(t.Context())
		must.Succeed(t, err)
		_, err = sent.Write(data)
		must.Succeed(t, errors.Join(err, sent.Close()))
		stream, err := receiver.mux.AcceptStream()
		must.Succeed(t, err)

		conn := &Conn{stream: stream}
		target, argument, err := conn.readRequest()
		if len(target)+len(argument) > maxText {
			t.Errorf("a request of %d bytes was read", len(target)+len(argument))
		}
		if err != nil {
			return
		}
		got, err := io.ReadAll(conn)
		if records, whole := recordsOf(data); (err == nil) != whole || whole && len(records) > 0 && !bytes.Equal(got, bytes.Join(records[1:], nil)) {
			t.Errorf("read %q, %v from %q", got, err, records)
		}
	})
}

func recordsOf(data []byte) (records [][]byte, whole bool) {
	for len(data) >= lengthSize {
		length, rest := uint64(binary.BigEndian.Uint32(data)), data[lengthSize:]
		if length == 0 || length > uint64(len(rest)) {
			return records, length == 0
		}
		records, data = append(records, rest[:length]), rest[length:]
	}
	return records, false
}

func FuzzGreeting(f *testing.F) {
	fuzz.Seed(f, protocol+" 192.0.2.7\nmore")
	f.Fuzz(func(t *testing.T, data []byte) {
		reader := bytes.NewBuffer(data)
		detail, err := readGreeting(reader)
		if err == nil && (protocol+" "+detail+"\n"+reader.String() != string(data) || strings.Contains(detail, "\n")) {
			t.Errorf("read %q and left %q", detail, reader)
		}
	})
}
