// Package kube reaches one API server: it finds its credentials, resolves
// kinds one group at a time, and puts a deadline on every call but a watch.
package kube

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"
)

// requestTimeout outlasts the slowest admission webhook that a server allows.
const requestTimeout = 35 * time.Second

// Client has connections of its own, so that a dead one ends with Close.
type Client struct {
	kubernetes.Interface
	// Dynamic reads any kind.
	Dynamic dynamic.Interface
	// Streams has no deadline, for watches.
	Streams dynamic.Interface
	// Config is what the client was made from.
	Config *rest.Config
	// ProxyURL is the kubeconfig's proxy-url. A proxy in the environment is this machine's alone, and does not show.
	ProxyURL string

	transport   http.RoundTripper
	connections *connrotation.Dialer
	kinds       *kinds
}

// New makes a client without dialling.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.UserAgent = "exclave"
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
	return (&Client{Config: config, ProxyURL: proxy, connections: connections, kinds: &kinds{}}).over(transport)
}

// Fenced returns a client on the same connections that asks allowed before each write.
func (c *Client) Fenced(allowed func() error) (*Client, error) {
	return c.over(fence{next: c.transport, allowed: allowed})
}

// Impersonating returns a client that makes every request as a ServiceAccount. It shares
// c's connections, fence and known kinds, so closing either closes both.
func (c *Client) Impersonating(namespace, name string) *Client {
	// The API server adds a ServiceAccount's groups itself.
	user := "system:serviceaccount:" + namespace + ":" + name
	next, _ := c.over(transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig{UserName: user}, c.transport)) // New has checked the config.
	next.Config = rest.CopyConfig(c.Config)
	next.Config.Impersonate = rest.ImpersonationConfig{UserName: user}
	return next
}

// Close ends every connection, and with them the calls under way.
func (c *Client) Close() { c.connections.CloseAll() }

func (c *Client) over(transport http.RoundTripper) (*Client, error) {
	timed := &http.Client{Transport: transport, Timeout: requestTimeout}
	typed, typedErr := kubernetes.NewForConfigAndClient(c.Config, timed)
	anyKind, anyKindErr := dynamic.NewForConfigAndClient(c.Config, timed)
	streams, streamsErr := dynamic.NewForConfigAndClient(c.Config, &http.Client{Transport: transport})
	next := *c
	next.Interface, next.Dynamic, next.Streams, next.transport = typed, anyKind, streams, transport
	return &next, errors.Join(typedErr, anyKindErr, streamsErr)
}

type fence struct {
	next    http.RoundTripper
	allowed func() error
}

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		if err := f.allowed(); err != nil {
			return nil, err
		}
	}
	return f.next.RoundTrip(request)
}
