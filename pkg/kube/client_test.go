package kube

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/test/must"
)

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
