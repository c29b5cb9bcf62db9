package relay

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// UpgradeTransport reaches config's API server over HTTP/1.1, which can switch protocols.
func UpgradeTransport(config *rest.Config) (http.RoundTripper, error) {
	config = rest.CopyConfig(config)
	config.NextProtos = []string{"http/1.1"}
	return rest.TransportFor(config)
}

// PortForward returns a Client.Connect that goes through config's API server.
// client-go's own dialer will not do: on a cut line it can be neither cancelled nor closed.
func PortForward(config *rest.Config) (func(ctx context.Context, pod string) (io.ReadWriteCloser, error), error) {
	transport, err := UpgradeTransport(config)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, pod string) (io.ReadWriteCloser, error) {
		url := server.JoinPath("api/v1/namespaces", contract.Namespace, "pods", pod, "portforward")
		upgraded, err := upgrade(ctx, transport, url.String())
		if err != nil {
			return nil, fmt.Errorf("port-forwarding: %w", err)
		}
		defer context.AfterFunc(ctx, func() { _ = upgraded.Close() })()
		carrier, err := forward(upgraded, contract.RelayAttachPort)
		if err != nil {
			_ = upgraded.Close()
			return nil, fmt.Errorf("port-forwarding: %w", err)
		}
		return carrier, nil
	}, nil
}

func upgrade(ctx context.Context, transport http.RoundTripper, url string) (io.ReadWriteCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(httpstream.HeaderConnection, httpstream.HeaderUpgrade)
	request.Header.Set(httpstream.HeaderUpgrade, spdy.HeaderSpdy31)
	request.Header.Set(httpstream.HeaderProtocolVersion, portforward.PortForwardProtocolV1Name)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if conn, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		return conn, nil
	}
	defer response.Body.Close()
	reason, _ := io.ReadAll(io.LimitReader(response.Body, maxText))
	return nil, fmt.Errorf("%s: %s", response.Status, reason)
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
	// Whatever comes on the error stream means that the connection is over.
	f.watcher.Go(func() {
		_, _ = problems.Read(make([]byte, 1))
		f.hangUp()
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

// corked gathers the three writes that SPDY makes for a frame into one TLS record.
type corked struct {
	// SPDY asks for a net.Conn, and only reads, writes and closes it.
	net.Conn
	conn io.ReadWriteCloser

	mu        sync.Mutex
	gathering bool
	gathered  []byte
}

func (c *corked) Read(p []byte) (int, error) { return c.conn.Read(p) }
func (c *corked) Close() error               { return c.conn.Close() }

func (c *corked) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.gathering {
		return c.conn.Write(p)
	}
	c.gathered = append(c.gathered, p...)
	return len(p), nil
}

func (c *corked) cork() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gathering = true
}

func (c *corked) uncork() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.conn.Write(c.gathered)
	c.gathering, c.gathered = false, c.gathered[:0]
	return err
}
