package reconcile_test

import (
	"bufio"
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// standIn makes two namespaces of a real API server look like a cluster, with an
// address and connections of its own. It renames them in all that passes, to names
// of the same length, which keeps protobuf whole.
type standIn struct {
	system, apps string
	config       *rest.Config
	// delay is added to each request.
	delay atomic.Int64
	// requests counts all that arrive, and watches those that are open.
	requests, watches atomic.Int64
	// lease is nil unless the stand-in is self-reliant.
	lease *keptLease
}

// startStandIns returns a kubeconfig with a context for each cluster.
func startStandIns(t testing.TB, behind *lab.Cluster, clusters []string, selfReliant bool) (kubeconfig string, all []*standIn) {
	target, err := url.Parse(behind.ExclaveConfig.Host)
	must.Succeed(t, err)
	transport, err := rest.TransportFor(behind.ExclaveConfig)
	must.Succeed(t, err)
	queue := queuedTransport{next: transport, reads: make(chan struct{}, 32), writes: make(chan struct{}, 16)}
	contexts, quiet := map[string]*rest.Config{}, log.New(io.Discard, "", 0)
	var creating errgroup.Group
	creating.SetLimit(16)
	for i, name := range clusters {
		s := &standIn{system: fmt.Sprintf("standin-%06d", i), apps: fmt.Sprintf("apps-%06d", i)}
		if selfReliant {
			s.lease = &keptLease{}
		}
		creating.Go(func() error {
			_, err := behind.Clientset.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.apps}}, metav1.CreateOptions{})
			return err
		})
		server := httptest.NewUnstartedServer(s.handler(&httputil.ReverseProxy{
			Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target); s.pass(r.Out) },
			ModifyResponse: s.answer, Transport: queue, ErrorLog: quiet,
		}))
		server.EnableHTTP2, server.Config.ErrorLog = true, quiet
		server.StartTLS()
		t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
		authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		contexts[name] = &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: authority}, BearerToken: behind.ExclaveConfig.BearerToken}
		s.config = contexts[name]
		all = append(all, s)
	}
	must.Succeed(t, creating.Wait())
	kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	must.Succeed(t, lab.WriteKubeconfig(kubeconfig, contexts))
	return kubeconfig, all
}

func (s *standIn) handler(proxy http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		time.Sleep(time.Duration(s.delay.Load()))
		if s.lease != nil && strings.HasPrefix(r.URL.Path, "/apis/coordination.k8s.io/v1/namespaces/exclave-system/leases") {
			s.lease.ServeHTTP(w, r)
			return
		}
		if r.URL.Query().Has("watch") {
			s.watches.Add(1)
			defer s.watches.Add(-1)
		}
		proxy.ServeHTTP(w, r)
	}
}

func (s *standIn) pass(r *http.Request) {
	rename := func(text string) string {
		return strings.ReplaceAll(strings.ReplaceAll(text, "exclave-system", s.system), namespace, s.apps)
	}
	if r.URL.Query().Has("labelSelector") && !strings.Contains(r.URL.Path, "/namespaces/") {
		r.URL.Path = path.Join(path.Dir(r.URL.Path), "namespaces", namespace, path.Base(r.URL.Path))
	}
	r.URL.Path = rename(r.URL.Path)
	r.Header.Set("Accept-Encoding", "identity")
	if r.Body != nil {
		body, _ := io.ReadAll(r.Body) // The server refuses one that was cut short.
		r.Body = io.NopCloser(strings.NewReader(rename(string(body))))
	}
}

// rolledOut is what a controller would write of a Deployment with no replicas.
const rolledOut = `"status":{"observedGeneration":1,"conditions":[{"type":"Available","status":"True","reason":"MinimumReplicasAvailable"},` +
	`{"type":"Progressing","status":"True","reason":"NewReplicaSetAvailable"}]}`

func (s *standIn) answer(r *http.Response) error {
	rollsOut := s.lease != nil && strings.Contains(r.Request.URL.Path, "/deployments")
	if rollsOut {
		r.ContentLength = -1
		r.Header.Del("Content-Length")
	}
	r.Body = &renamed{Closer: r.Body, lines: bufio.NewReader(r.Body), rename: func(text string) string {
		if rollsOut {
			text = strings.ReplaceAll(text, `"status":{}`, rolledOut)
		}
		return strings.ReplaceAll(strings.ReplaceAll(text, s.system, "exclave-system"), s.apps, namespace)
	}}
	return nil
}

// queuedTransport keeps the one API server from refusing what thousands would have taken. They only seem slow.
type queuedTransport struct {
	next          http.RoundTripper
	reads, writes chan struct{}
}

func (q queuedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	places := q.reads
	switch {
	case r.Method != http.MethodGet:
		places = q.writes
	case path.Base(r.URL.Path) == "exclave-state":
		// A cluster has ten seconds for this, its first answer.
		return q.next.RoundTrip(r)
	}
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
		return q.next.RoundTrip(r)
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

// renamed goes a line at a time, as a watch does.
type renamed struct {
	io.Closer
	lines  *bufio.Reader
	rename func(string) string
	ready  bytes.Buffer
}

func (r *renamed) Read(to []byte) (int, error) {
	for r.ready.Len() == 0 || r.lines.Buffered() > 0 && r.ready.Len() < len(to) {
		line, err := r.lines.ReadString('\n')
		if line == "" {
			return 0, err
		}
		r.ready.WriteString(r.rename(line))
	}
	return r.ready.Read(to)
}
