package relay

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"

	"github.com/moby/spdystream"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/fuzz"
	"github.com/exclave-dev/exclave/test/must"
)

// kubeletEnd is the library with which kubelets and runtimes answer a port-forward.
type kubeletEnd struct {
	*spdystream.Connection
	problems, data *spdystream.Stream
}

func forwardToKubelet(t *testing.T) (*forwarded, kubeletEnd) {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = near.Close() })
	conn, err := spdystream.NewConnection(far, true)
	must.Succeed(t, err)
	streams := make(chan *spdystream.Stream, 2)
	go conn.Serve(func(stream *spdystream.Stream) {
		_ = stream.SendReply(nil, false)
		streams <- stream
	})
	f, err := forward(near, 8443)
	must.Succeed(t, err)
	t.Cleanup(func() { _ = f.Close() })
	end := kubeletEnd{conn, <-streams, <-streams}
	for stream, kind := range map[*spdystream.Stream]string{end.problems: corev1.StreamTypeError, end.data: corev1.StreamTypeData} {
		if h := stream.Headers(); h.Get(corev1.StreamType) != kind || h.Get(corev1.PortHeader) != "8443" || h.Get(corev1.PortForwardRequestIDHeader) != "0" {
			t.Fatalf("the %s stream has the headers %v", kind, h)
		}
	}
	return f, end
}

func TestAForwardedConnectionCarriesDataAndEachEndsEOF(t *testing.T) {
	f, kubelet := forwardToKubelet(t)
	sent := make([]byte, 3*longestSPDYFrame+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		_, _ = f.Write(sent)
		_ = f.CloseWrite()
	}()
	go func() {
		heard, _ := io.ReadAll(kubelet.data)
		// Neither a ping nor the end of the problems may end the data.
		for range 3 {
			_, _ = kubelet.Ping()
		}
		_ = kubelet.problems.Close()
		_, _ = kubelet.data.Write(nil)
		_ = kubelet.data.WriteData(heard, true)
	}()
	got, err := io.ReadAll(f)
	if err != nil || !bytes.Equal(got, sent) {
		t.Errorf("%d bytes of %d came back, with the error %v", len(got), len(sent), err)
	}
}

func TestAKubeletCanEndAForwardedConnection(t *testing.T) {
	for name, end := range map[string]func(kubeletEnd){
		"a problem":  func(k kubeletEnd) { _, _ = k.problems.Write([]byte("connection refused")) },
		"a reset":    func(k kubeletEnd) { _ = k.data.Reset() },
		"a farewell": func(k kubeletEnd) { _ = k.Close() },
	} {
		f, kubelet := forwardToKubelet(t)
		go func() {
			_, _ = kubelet.data.Write([]byte("last words"))
			end(kubelet)
		}()
		if got, err := io.ReadAll(f); err != nil || string(got) != "last words" {
			t.Errorf("%s: read %q, with the error %v", name, got, err)
		}
	}
}

func TestAKubeletThatRefusesAStreamFailsTheForward(t *testing.T) {
	near, far := net.Pipe()
	defer near.Close()
	conn, err := spdystream.NewConnection(far, true)
	must.Succeed(t, err)
	go conn.Serve(func(stream *spdystream.Stream) { _ = stream.Refuse() })
	if _, err := forward(near, 8443); err == nil {
		t.Error("it was opened")
	}
}

// Whatever a kubelet sends, a forwarded connection ends, and gives no more than was sent.
func FuzzForwarded(f *testing.F) {
	const reply, ping = "\x80\x03\x00\x02\x00\x00\x00\x06\x00\x00\x00\x01hi", "\x80\x03\x00\x06\x00\x00\x00\x04\x00\x00\x00\x02"
	fuzz.Seed(f, reply+reply+ping+"\x00\x00\x00\x03\x00\x00\x00\x05hello\x00\x00\x00\x03\x01\x00\x00\x00", reply+reply+"\x00\x00\x00\x01\x00\x00\x00\x07refused")
	f.Fuzz(func(t *testing.T, sent []byte) {
		conn := &forwarded{pings: make(chan [4]byte, 1), conn: struct {
			io.ReadCloser
			io.Writer
		}{io.NopCloser(bytes.NewReader(sent)), io.Discard}}
		for range 2 {
			if conn.open(nil) != nil {
				return
			}
		}
		if got, _ := io.ReadAll(conn); len(got) > len(sent)-2*spdyHeaderSize {
			t.Errorf("%d bytes came of %d", len(got), len(sent))
		}
	})
}
