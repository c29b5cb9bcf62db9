package kube

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/exclave-dev/exclave/test/must"
)

func TestDialsThroughSOCKS5(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer listener.Close()
	// The proxy grants the request, and then says what was asked for.
	serving.Go(func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		request := make([]byte, 5+len("api.example")+2)
		_, _ = io.ReadFull(conn, request[:3])
		_, _ = conn.Write([]byte{5, 0})
		_, _ = io.ReadFull(conn, request)
		_, _ = conn.Write(append([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0}, request[5:len(request)-2]...))
	})
	dial, err := dialerFor("socks5://" + listener.Addr().String())
	must.Succeed(t, err)
	conn, err := dial(t.Context(), "tcp", "api.example:443")
	must.Succeed(t, err)
	defer conn.Close()
	if got, _ := io.ReadAll(conn); string(got) != "api.example" {
		t.Errorf("the proxy was asked for %q", got)
	}
}

func TestAProxysRefusalKeepsItsPasswordSecret(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusProxyAuthRequired) }))
	defer proxy.Close()
	dial, err := dialerFor("http://user:hunter2@" + proxy.Listener.Addr().String())
	must.Succeed(t, err)
	if _, err := dial(t.Context(), "tcp", "api.example:443"); err == nil || !strings.Contains(err.Error(), "407") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
