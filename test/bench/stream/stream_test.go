// Package stream_test measures the stream between an agent and a relay beside its peers.
package stream_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// BenchmarkStream calls from the host's node, as a pod there would. The agent is
// External, so it reaches the host's API server from where kubectl does.
func BenchmarkStream(b *testing.B) {
	w := newWorld(b)
	b.Run("throughput", w.throughput)
	b.Run("long-line", w.longLine)
	w.leaveSink(b)
	b.Run("GET", w.get)
	b.Run("watches", w.watches)
}

func median(samples []time.Duration) time.Duration {
	slices.Sort(samples)
	return samples[len(samples)/2]
}

// throughput moves the same bytes out of the host, through the same API server, by each way in turn.
func (w *world) throughput(b *testing.B) {
	const rounds = 5
	forward := lab.Background(b, w.Command(lab.Tool(b, "kubectl"), "--context=host", "port-forward", "source", ":8080"))
	forward.AwaitLog(b, "-> 8080")
	url := "http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(forward.Log()) + "/bulk"
	client := http.Client{Transport: &http.Transport{DialContext: w.Dial}}

	var peer, ours []time.Duration
	for range rounds {
		start := time.Now()
		response, err := client.Get(url)
		must.Succeed(b, err)
		_, err = io.CopyN(io.Discard, response.Body, bulk)
		must.Succeed(b, err)
		peer = append(peer, time.Since(start))
		must.Succeed(b, response.Body.Close())

		ours = append(ours, w.upload(b, w.proxy, bulk))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((bulk>>20)/median(ours).Seconds(), "stream-MiB/s")
	b.ReportMetric((bulk>>20)/median(peer).Seconds(), "port-forward-MiB/s")
	b.ReportMetric(median(peer).Seconds()/median(ours).Seconds(), "stream/port-forward")
}

// longLine sends from the host's node to the sink over 50 ms of round trip, directly and through the stream in turn.
// Each is a new connection, so the time that its window takes to grow counts.
func (w *world) longLine(b *testing.B) {
	const rounds, size = 3, 4 * bulk
	w.host.Delay(b, 50*time.Millisecond)
	// A stream keeps the shortest round trip that it has seen, so it must begin on this line.
	w.host.Delete(b, "exclave-system", "pod", "relay-home-to-host-0")
	w.awaitProxy(b)
	var direct, ours []time.Duration
	for range rounds {
		direct, ours = append(direct, w.upload(b, sinkAddress, size)), append(ours, w.upload(b, w.proxy, size))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((size>>20)/median(ours).Seconds(), "stream-MiB/s")
	b.ReportMetric((size>>20)/median(direct).Seconds(), "direct-MiB/s")
	b.ReportMetric(median(direct).Seconds()/median(ours).Seconds(), "stream/direct")
}

// upload times so many zeros from the host's node, until the sink has them all.
func (w *world) upload(b *testing.B, address string, size int) time.Duration {
	start := time.Now()
	conn, err := w.host.Dial(b.Context(), "tcp", address)
	must.Succeed(b, err)
	defer conn.Close()
	must.Succeed(b, binary.Write(conn, binary.BigEndian, int64(size)))
	block := make([]byte, 1<<20)
	for range size / len(block) {
		_, err = conn.Write(block)
		must.Succeed(b, err)
	}
	var received int
	if _, err := fmt.Fscan(conn, &received); received != size {
		b.Fatalf("the sink got %d of %d bytes: %v", received, size, err)
	}
	return time.Since(start)
}

// client calls the home API server at an address. Without http2, each open request has its own connection.
func (w *world) client(address string, http2 bool) func(ctx context.Context, path string) (io.ReadCloser, error) {
	transport := &http.Transport{
		ForceAttemptHTTP2: http2,
		TLSClientConfig:   &tls.Config{RootCAs: w.roots},
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return w.host.Dial(ctx, "tcp", address) },
	}
	return func(ctx context.Context, path string) (io.ReadCloser, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://kubernetes.default.svc/api/v1/namespaces/work/"+path, nil)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+w.token)
		response, err := transport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if response.StatusCode != http.StatusOK {
			_ = response.Body.Close()
			return nil, fmt.Errorf("GET %s: %s", path, response.Status)
		}
		return response.Body, nil
	}
}

// get reads one ConfigMap over a warm HTTP/2 connection, as client-go would.
func (w *world) get(b *testing.B) {
	const rounds = 2000
	var samples [2][]time.Duration
	clients := [2]func(context.Context, string) (io.ReadCloser, error){w.client(w.home.Address+":6443", true), w.client(w.proxy, true)}
	for range rounds {
		for i, get := range clients {
			start := time.Now()
			body, err := get(b.Context(), "configmaps/kube-root-ca.crt")
			must.Succeed(b, err)
			_, err = io.Copy(io.Discard, body)
			must.Succeed(b, err)
			must.Succeed(b, body.Close())
			samples[i] = append(samples[i], time.Since(start))
		}
	}
	direct, proxied := median(samples[0]), median(samples[1])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(direct.Seconds()*1000, "direct-ms")
	b.ReportMetric(proxied.Seconds()*1000, "proxied-ms")
	b.ReportMetric(proxied.Seconds()/direct.Seconds(), "proxied/direct")
}

// watches opens each on a connection of its own, as so many pods would, and times one event to all of them.
func (w *world) watches(b *testing.B) {
	const count = 1000
	fanOut := func(address, name string) time.Duration {
		ctx, cancel := context.WithTimeout(b.Context(), 3*time.Minute)
		defer cancel()
		get, open := w.client(address, false), make([]io.ReadCloser, count)
		for i := range open {
			var err error
			open[i], err = get(ctx, "configmaps?watch=true&resourceVersion=0&fieldSelector=metadata.name="+name)
			must.Succeed(b, err)
		}
		start := time.Now()
		must.Succeed(b, w.home.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "work", Name: name}}))
		for i, watch := range open {
			if event, err := bufio.NewReader(watch).ReadString('\n'); err != nil || !strings.Contains(event, name) {
				b.Fatalf("watch %d: got %q, %v", i, event, err)
			}
		}
		return time.Since(start)
	}
	direct, proxied := fanOut(w.home.Address+":6443", "direct"), fanOut(w.proxy, "proxied")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(count, "watches")
	b.ReportMetric(direct.Seconds()*1000, "direct-fanout-ms")
	b.ReportMetric(proxied.Seconds()*1000, "proxied-fanout-ms")
}
