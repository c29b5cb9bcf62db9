package lab

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// BehindProxy changes a kubeconfig's entry for a control plane, so that it can be reached only
// through its proxy-url: an HTTP proxy that wants a password, and leads nowhere else.
func (c *Cluster) BehindProxy(t testing.TB, entry *clientcmdapi.Cluster) {
	const user = "lab:proxy-password"
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(user)) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		server, err := net.Dial("tcp", strings.TrimPrefix(c.ExclaveConfig.Host, "https://"))
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { // It ends when the connections are closed below.
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	}))
	t.Cleanup(proxy.Close)
	entry.Server = fmt.Sprintf("https://127.0.0.1:%d", FreePorts(1)[0])
	entry.ProxyURL = "http://" + user + "@" + proxy.Listener.Addr().String()
}
