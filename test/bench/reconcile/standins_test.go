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
}

// startStandIns returns a kubeconfig with a context for each cluster.
func startStandIns(t testing.TB, behind *lab.Cluster, clusters []string) (kubeconfig string, all []*standIn) {
	target, err := url.Parse(behind.ExclaveConfig.Host)
	must.Succeed(t, err)
	transport, err := rest.TransportFor(behind.ExclaveConfig)
	must.Succeed(t, err)
	contexts, quiet := map[string]*rest.Config{}, log.New(io.Discard, "", 0)
	for i, name := range clusters {
		s := &standIn{system: fmt.Sprintf("standin-%06d", i), apps: fmt.Sprintf("apps-%06d", i)}
		must.Succeed(t, behind.CreateNamespace(t.Context(), s.apps))
		server := httptest.NewUnstartedServer(&httputil.ReverseProxy{
			Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target); s.pass(r.Out) },
			ModifyResponse: s.answer, Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		})
		server.EnableHTTP2, server.Config.ErrorLog = true, quiet
		server.StartTLS()
		t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
		authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		contexts[name] = &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: authority}, BearerToken: behind.ExclaveConfig.BearerToken}
		s.config = contexts[name]
		all = append(all, s)
	}
	kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	must.Succeed(t, lab.WriteKubeconfig(kubeconfig, contexts))
	return kubeconfig, all
}

func (s *standIn) pass(r *http.Request) {
	time.Sleep(time.Duration(s.delay.Load()))
	rename := strings.NewReplacer("exclave-system", s.system, namespace, s.apps).Replace
	if r.URL.Query().Has("labelSelector") && !strings.Contains(r.URL.Path, "/namespaces/") {
		r.URL.Path = path.Join(path.Dir(r.URL.Path), "namespaces", namespace, path.Base(r.URL.Path))
	}
	r.URL.Path = rename(r.URL.Path)
	r.Header.Del("Accept-Encoding")
	if r.Body != nil {
		body, _ := io.ReadAll(r.Body) // The server refuses one that was cut short.
		r.Body = io.NopCloser(strings.NewReader(rename(string(body))))
	}
}

func (s *standIn) answer(r *http.Response) error {
	r.Body = &renamed{Closer: r.Body, lines: bufio.NewReader(r.Body), names: strings.NewReplacer(s.system, "exclave-system", s.apps, namespace)}
	return nil
}

// renamed goes a line at a time, as a watch does.
type renamed struct {
	io.Closer
	lines *bufio.Reader
	names *strings.Replacer
	ready bytes.Buffer
}

func (r *renamed) Read(to []byte) (int, error) {
	if r.ready.Len() == 0 {
		line, err := r.lines.ReadString('\n')
		if line == "" {
			return 0, err
		}
		r.ready.WriteString(r.names.Replace(line))
	}
	return r.ready.Read(to)
}
