package relay

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// UpgradeTransport makes one connection to config's API server for each request,
// over HTTP/1.1, which can switch protocols.
func UpgradeTransport(config *rest.Config) (http.RoundTripper, error) {
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	proxy := config.Proxy
	if proxy == nil {
		proxy = http.ProxyFromEnvironment
	}
	return rest.HTTPWrappersForConfig(config, &http.Transport{
		Proxy:               proxy,
		DialContext:         config.Dial,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: DefaultSilence,
		TLSNextProto:        map[string]func(string, *tls.Conn) http.RoundTripper{},
		DisableKeepAlives:   true,
		DisableCompression:  true,
	})
}

// PodURL returns the URL of a pod's subresource.
func PodURL(config *rest.Config, namespace, pod, subresource string) (*url.URL, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	server.Path = path.Join("/", server.Path, "api/v1/namespaces", namespace, "pods", pod, subresource)
	return server, nil
}

// upgrade asks for a port-forward, and returns the connection on which SPDY then begins.
func upgrade(ctx context.Context, config *rest.Config, namespace, pod string) (io.ReadWriteCloser, error) {
	transport, err := UpgradeTransport(config)
	if err != nil {
		return nil, err
	}
	location, err := PodURL(config, namespace, pod, "portforward")
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(httpstream.HeaderConnection, httpstream.HeaderUpgrade)
	request.Header.Set(httpstream.HeaderUpgrade, spdy.HeaderSpdy31)
	request.Header.Set(httpstream.HeaderProtocolVersion, portforward.PortForwardProtocolV1Name)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if conn, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		return conn, nil
	}
	defer response.Body.Close()
	reason, _ := io.ReadAll(io.LimitReader(response.Body, maxText))
	return nil, fmt.Errorf("%s: %s", response.Status, reason)
}
