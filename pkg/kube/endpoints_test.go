package kube

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"
)

func TestAReadyEndpointIsPreferred(t *testing.T) {
	server := func(readyz http.HandlerFunc) *rest.Config {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/readyz" {
				readyz(w, r)
			}
		}))
		t.Cleanup(s.Close)
		return &rest.Config{Host: s.URL}
	}
	ready := server(func(http.ResponseWriter, *http.Request) {})
	silent := server(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	noEtcd := server(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "[-]etcd failed", http.StatusInternalServerError)
	})
	for name, c := range map[string]struct {
		configs []*rest.Config
		want    *rest.Config
	}{
		"one is ready":  {[]*rest.Config{noEtcd, silent, ready}, ready},
		"none is ready": {[]*rest.Config{noEtcd}, noEtcd},
	} {
		client, err := FirstToAnswer(t.Context(), c.configs)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if client.Close(); client.Config.Host != c.want.Host {
			t.Errorf("%s: got %s, want %s", name, client.Config.Host, c.want.Host)
		}
	}
}
