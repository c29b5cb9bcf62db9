package kube

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// session is the open connections to one endpoint. Every request of every Client ends up in its RoundTrip.
type session struct {
	config      *rest.Config
	url         *url.URL
	proxyURL    string
	connections *connrotation.Dialer
	transport   http.RoundTripper
}

func newSession(config *rest.Config, userAgent string) (*session, error) {
	config = rest.CopyConfig(config)
	// The API server's own fairness is the rate limit.
	config.QPS = -1
	config.UserAgent = userAgent
	// A warning can quote a Secret.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 15 * time.Second}).DialContext
	}
	connections := connrotation.NewDialer(dial)
	config.Dial = connections.DialContext
	proxy := proxyURL(config)
	if config.Proxy == nil {
		// Naming the default keeps the transport out of client-go's process-wide cache.
		config.Proxy = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("use the credentials: %w", err)
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	return &session{config: config, url: server, proxyURL: proxy, connections: connections, transport: transport}, nil
}

func (s *session) client(timeout time.Duration) (*Client, error) {
	return (&Client{Config: s.config, ProxyURL: s.proxyURL, timeout: timeout, closeConnections: s.close, kinds: &kinds{}}).over(s)
}

func (s *session) close() { s.connections.CloseAll() }

// RoundTrip checks the fence. It comes after every retry and pause, so that the answer is fresh.
func (s *session) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		if err := checkFence(request.Context()); err != nil {
			return nil, err
		}
	}
	return s.transport.RoundTrip(request)
}

// WrappedRoundTripper lets client-go cancel a request without logging that it cannot.
func (s *session) WrappedRoundTripper() http.RoundTripper { return s.transport }

// send addresses a request to the session's endpoint. An empty token leaves the credentials to the session's config.
func (s *session) send(request *http.Request, token string) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Host, request.URL.Scheme, request.URL.Host = "", s.url.Scheme, s.url.Host
	request.URL.Path = strings.TrimSuffix(s.url.Path, "/") + request.URL.Path
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return s.RoundTrip(request)
}

// ready asks for /readyz, which also fails on a server that has lost its etcd quorum.
// If the server answers with a failure, the error is a StatusError.
func (s *session) ready(ctx context.Context, token string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/readyz", nil)
	if err != nil {
		return err
	}
	response, err := s.send(request, token)
	if err != nil {
		return fmt.Errorf("%s: %w", s.config.Host, err)
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode < http.StatusMultipleChoices:
		return nil
	case response.StatusCode == http.StatusUnauthorized:
		return apierrors.NewUnauthorized("Unauthorized")
	}
	failure := apierrors.NewGenericServerResponse(response.StatusCode, http.MethodGet, schema.GroupResource{}, "", "", 0, false)
	failure.ErrStatus.Message = fmt.Sprintf("%s is not ready: %s", s.config.Host, response.Status)
	return failure
}
