package kube

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/test/must"
)

func TestAFenceStopsWritesThatAreSentAgain(t *testing.T) {
	var writes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writes.Add(1)
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	c, err := NewConnection("east")
	must.Succeed(t, err)
	c.SetAccess(Access{Endpoints: []Endpoint{{URL: server.URL}}})
	var probes sync.WaitGroup
	probes.Go(func() { c.Run(t.Context()) })
	t.Cleanup(probes.Wait)
	c.AwaitUp(t.Context())

	var lost error
	c.OnForbidden(func(_ context.Context, _, _ string, _ time.Time, attempt int) bool {
		lost = errors.New("the Lease was lost")
		return attempt == 0
	})
	// The client's own fence adds to the context's.
	client, err := c.Client.Fenced(func() error { return nil })
	must.Succeed(t, err)
	ctx := WithFence(t.Context(), func() error { return lost })
	if _, err := client.Discovery().RESTClient().Post().Body([]byte("{}")).DoRaw(ctx); err == nil || !errors.Is(err, lost) || writes.Load() != 1 {
		t.Errorf("got %v after %d writes", err, writes.Load())
	}
	if _, err := client.Discovery().RESTClient().Get().DoRaw(ctx); err != nil {
		t.Errorf("a read got %v", err)
	}
}

func TestImpersonatingReplacesTheUserAndKeepsTheFence(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(strings.Join(append(r.Header.Values("Impersonate-User"), r.Header.Values("Impersonate-Group")...), " ")))
	}))
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL, Impersonate: rest.ImpersonationConfig{UserName: "admin", Groups: []string{"system:masters"}}})
	must.Succeed(t, err)
	defer client.Close()
	lost := errors.New("the Lease was lost")
	fenced, err := client.Fenced(func() error { return lost })
	must.Succeed(t, err)
	tenant := fenced.Impersonating("shop", "deployer")

	for c, want := range map[*Client]string{tenant: "system:serviceaccount:shop:deployer", fenced: "admin system:masters"} {
		if got, err := c.Discovery().RESTClient().Get().DoRaw(t.Context()); err != nil || string(got) != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
	if _, err := tenant.Discovery().RESTClient().Post().DoRaw(t.Context()); !errors.Is(err, lost) {
		t.Errorf("a write got %v", err)
	}
}
