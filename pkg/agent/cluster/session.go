package cluster

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// session is the open connections to one endpoint.
type session struct {
	endpoint  Endpoint
	url       *url.URL
	dialer    *connrotation.Dialer
	transport *http.Transport
}

func (e Endpoint) config() *rest.Config {
	config := &rest.Config{
		Host: e.URL, UserAgent: Manager, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{ServerName: e.ServerName, CAData: []byte(e.CA)},
	}
	if e.Proxy != "" {
		// The dialer goes through the endpoint's own proxy, in place of the environment's.
		config.Proxy = http.ProxyURL(nil)
	}
	return config
}

func newSession(endpoint Endpoint) (*session, error) {
	location, err := url.Parse(endpoint.URL)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(endpoint.config())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", endpoint.URL, err)
	}
	dial, err := dialerFor(endpoint.Proxy)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", endpoint.URL, err)
	}
	dialer := connrotation.NewDialer(dial)
	transport := utilnet.SetTransportDefaults(&http.Transport{TLSClientConfig: tlsConfig, DialContext: dialer.DialContext, Proxy: endpoint.config().Proxy})
	return &session{endpoint: endpoint, url: location, dialer: dialer, transport: transport}, nil
}

// ready asks for /readyz, which also fails on a server that has lost its etcd quorum.
func (s *session) ready(ctx context.Context, token string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/readyz", nil)
	if err != nil {
		return err
	}
	response, err := s.send(request, token)
	if err != nil {
		return fmt.Errorf("%s: %w", s.endpoint.URL, err)
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return errUnauthorized
	case response.StatusCode >= http.StatusInternalServerError:
		return fmt.Errorf("%s is not ready: %s", s.endpoint.URL, response.Status)
	}
	return nil
}

func (s *session) send(request *http.Request, token string) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Host, request.URL.Scheme, request.URL.Host = "", s.url.Scheme, s.url.Host
	request.URL.Path = strings.TrimSuffix(s.url.Path, "/") + request.URL.Path
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("User-Agent", Manager)
	return s.transport.RoundTrip(request)
}
