package agent_test

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// relays stands in for relay pods and their kubelets. It answers a port-forward with Kubernetes' own
// SPDY server, and joins it to a real relay in this process.
type relays struct {
	lifetime context.Context
	host     *lab.Cluster
	streams  atomic.Int32
}

func newRelays(b *testing.B, host *lab.Cluster) *relays {
	return &relays{lifetime: b.Context(), host: host}
}

// proxy gives a cluster another address, at which its relays run.
func (r *relays) proxy(b *testing.B, c *lab.Cluster) *rest.Config {
	target, err := url.Parse(c.Config.Host)
	Must(b, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	Must(b, err)
	quiet, routes := log.New(io.Discard, "", 0), http.NewServeMux()
	routes.Handle("/", &httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) { p.SetURL(target) }, Transport: transport, FlushInterval: -1, ErrorLog: quiet})
	routes.HandleFunc("/api/v1/namespaces/"+contract.Namespace+"/pods/{pod}/portforward", func(w http.ResponseWriter, request *http.Request) { r.forward(w, request, c) })
	server := httptest.NewUnstartedServer(routes)
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	b.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: authority}, BearerToken: c.ExclaveConfig.BearerToken}
}

func (r *relays) forward(w http.ResponseWriter, request *http.Request, c *lab.Cluster) {
	if _, err := httpstream.Handshake(request, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
		return
	}
	data := make(chan httpstream.Stream, 1)
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, request, func(stream httpstream.Stream, _ <-chan struct{}) error {
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeData {
			data <- stream
		}
		return nil
	})
	if conn == nil {
		return
	}
	defer conn.Close()
	select {
	case stream := <-data:
		r.serve(stream, c, request.PathValue("pod"))
	case <-conn.CloseChan():
	}
}

// serve runs one relay for as long as its stream lasts.
func (r *relays) serve(stream io.ReadWriter, c *lab.Cluster, pod string) {
	attach, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return // The agent tries again.
	}
	link := strings.TrimPrefix(pod[:strings.LastIndex(pod, "-")], contract.RelayName(""))
	end := &relay.Relay{IP: "127.0.0.1", Attach: attach, Targets: relay.Targets{}, Services: relay.NewServices(c.Clientset, link, pod), Log: slog.New(slog.DiscardHandler)}
	if c == r.host {
		end.Targets[contract.TargetUsage] = usage.Serve(c.Clientset, link)
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(r.lifetime)
	defer stop()
	running.Go(func() { _ = end.Run(ctx) })
	conn, err := net.Dial("tcp", attach.Addr().String())
	if err != nil {
		return
	}
	defer conn.Close()
	r.streams.Add(1)
	defer r.streams.Add(-1)
	running.Go(func() { _, _ = io.Copy(stream, conn) })
	_, _ = io.Copy(conn, stream)
}
