package relay

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// PortForward reaches a pod's port through config's API server.
// client-go's own dialer will not do: on a cut line it can be neither cancelled nor closed.
func PortForward(ctx context.Context, config *rest.Config, namespace, pod string, port int) (io.ReadWriteCloser, error) {
	upgraded, err := upgrade(ctx, config, namespace, pod)
	if err != nil {
		return nil, fmt.Errorf("port-forwarding: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = upgraded.Close() })()
	carrier, err := forward(upgraded, port)
	if err != nil {
		_ = upgraded.Close()
		return nil, fmt.Errorf("port-forwarding: %w", err)
	}
	return carrier, nil
}

// forward opens the pair of SPDY streams that the kubelet expects for one forwarded connection.
func forward(upgraded io.ReadWriteCloser, port int) (io.ReadWriteCloser, error) {
	under := &corked{conn: upgraded}
	conn, err := spdy.NewClientConnection(under)
	if err != nil {
		return nil, err
	}
	headers := http.Header{}
	headers.Set(corev1.PortHeader, strconv.Itoa(port))
	headers.Set(corev1.PortForwardRequestIDHeader, "0")
	headers.Set(corev1.StreamType, corev1.StreamTypeError)
	problems, err := conn.CreateStream(headers.Clone())
	if err != nil {
		return nil, err
	}
	headers.Set(corev1.StreamType, corev1.StreamTypeData)
	data, err := conn.CreateStream(headers)
	if err != nil {
		return nil, err
	}
	f := &forwarded{Reader: data, data: data, under: under, conn: conn}
	// A problem ends the connection. The mere end of their stream can overtake the last data.
	f.watcher.Go(func() {
		if n, _ := problems.Read(make([]byte, 1)); n > 0 {
			f.hangUp()
		}
	})
	return f, nil
}

// forwarded is one forwarded connection, which owns its SPDY connection.
type forwarded struct {
	io.Reader
	data    httpstream.Stream
	under   *corked
	conn    httpstream.Connection
	watcher sync.WaitGroup
}

func (f *forwarded) Write(p []byte) (int, error) {
	f.under.cork()
	n, err := f.data.Write(p)
	if err := f.under.uncork(); err != nil {
		return 0, err
	}
	return n, err
}

// CloseWrite gives the pod an EOF.
func (f *forwarded) CloseWrite() error { return f.data.Close() }

// hangUp closes the socket first, so that SPDY's farewell cannot block on a cut line.
func (f *forwarded) hangUp() {
	_ = f.under.Close()
	_ = f.conn.Close()
}

func (f *forwarded) Close() error {
	f.hangUp()
	f.watcher.Wait()
	return nil
}
