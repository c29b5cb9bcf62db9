package streams

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

func TestTheProxyIsShutUnlessAPolicySaysHome(t *testing.T) {
	home := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer home.Close()
	ca, err := cert.EncodeCertificates(home.Certificate())
	if err != nil {
		t.Fatal(err)
	}
	connection, err := kube.NewConnection("home")
	if err != nil {
		t.Fatal(err)
	}
	connection.SetAccess(kube.Access{Endpoints: []kube.Endpoint{{URL: home.URL, CA: string(ca)}}})
	var probes sync.WaitGroup
	probes.Go(func() { connection.Run(t.Context()) })
	t.Cleanup(probes.Wait)
	connection.AwaitUp(t.Context())
	l := &link.Link{Home: connection, Host: connection, Log: slog.New(slog.DiscardHandler)}
	streams := New(l)
	if len(streams.Host.Targets) != 1 || len(streams.Home.Targets) != 0 {
		t.Errorf("the host's relay reaches %v, and the home's %v", streams.Host.Targets, streams.Home.Targets)
	}

	l.Configs.Set(&contract.Link{Offloads: []contract.Offload{{APIAccess: contract.APIAccessHome}}})
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := streams.Host.Targets[contract.TargetAPI](ended, " 192.0.2.9"); err == nil || !strings.Contains(err.Error(), "is no pod of link") {
		t.Errorf("a pod of the host's own got %v", err)
	}

	for _, access := range []contract.APIAccess{contract.APIAccessNone, contract.APIAccessHome, contract.APIAccessHost} {
		l.Configs.Set(&contract.Link{Offloads: []contract.Offload{{APIAccess: access}}})
		// The relay's argument must not choose the address.
		conn, err := streams.Host.Targets[contract.TargetAPI](t.Context(), "127.0.0.1:1")
		if open := err == nil; open != (access == contract.APIAccessHome) {
			t.Fatalf("%s: got %v", access, err)
		}
		if err != nil {
			continue
		}
		// The server itself answers, so nothing on the way has ended TLS.
		_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
		if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), "HTTP request to an HTTPS server") {
			t.Errorf("the home answered %q", answer)
		}
		_ = conn.Close()
	}
}
