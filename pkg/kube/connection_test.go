package kube

import (
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// server answers with its name to the token "good", under the path /prefix.
func server(t *testing.T, name string, ready *atomic.Bool) Endpoint {
	s := httptest.NewTLSServer(http.StripPrefix("/prefix", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer good" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/readyz" && !ready.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = w.Write([]byte(name))
	})))
	t.Cleanup(s.Close)
	return Endpoint{URL: s.URL + "/prefix", CA: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))}
}

func TestConnectionFollowsTokensAndTriesEndpointsInTurn(t *testing.T) {
	var firstReady, secondReady atomic.Bool
	firstReady.Store(true)
	secondReady.Store(true)
	endpoints := []Endpoint{server(t, "first", &firstReady), server(t, "second", &secondReady)}
	c, err := NewConnection("east")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { c.Run(t.Context()) })
	t.Cleanup(running.Wait)
	// Each SetAccess brings the next probe forward.
	await := func(token, what string, done func(Health, string) bool) {
		t.Helper()
		if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			c.SetAccess(Access{Endpoints: endpoints, Token: token})
			health, _ := c.Health.Get()
			answer, _ := c.Client.Discovery().RESTClient().Get().AbsPath("/name").DoRaw(ctx)
			return done(health, string(answer)), nil
		}) != nil {
			t.Fatal("never saw", what)
		}
	}

	await("void", "the token refused", func(health Health, _ string) bool { return health.Unauthorized })
	await("good", "the first endpoint", func(health Health, answer string) bool { return health.Up && answer == "first" })
	firstReady.Store(false)
	await("good", "the second endpoint", func(health Health, answer string) bool { return health.Up && answer == "second" })
	secondReady.Store(false)
	await("good", "the cluster down", func(health Health, answer string) bool { return !health.Up && health.Problem != "" && answer == "" })
}
