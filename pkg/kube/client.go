// Package kube is how the reconciler, the commands and the agent reach an API server.
//
// A Client makes requests. New and Dialer give one that stays with one endpoint, and
// its owner dials again after a failure. A Connection gives one that lasts: it probes
// the cluster, and moves between endpoints and tokens underneath it.
package kube

import (
	"errors"
	"net/http"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/exclave-dev/exclave/pkg/contract"
)

const (
	userAgent = "exclave"
	// requestTimeout outlasts the slowest admission webhook that a server allows.
	requestTimeout = 35 * time.Second
)

// Client has connections of its own, so that a dead one ends with Close.
type Client struct {
	kubernetes.Interface
	// Dynamic reads any kind, and Metadata only its metadata.
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// Config is what the client was made from.
	Config *rest.Config
	// ProxyURL is the kubeconfig's proxy-url. A proxy in the environment is this machine's alone, and does not show.
	ProxyURL string

	transport http.RoundTripper
	// streams has no deadline, for watches.
	streams rest.Interface
	// timeout limits every request but those of streams. Zero leaves that to the request's context.
	timeout          time.Duration
	closeConnections func()
	kinds            *kinds
}

// New makes a client without dialing.
func New(config *rest.Config) (*Client, error) {
	s, err := newSession(config, userAgent)
	if err != nil {
		return nil, err
	}
	return s.client(requestTimeout)
}

// NewForAgent is New with the agent's name and no timeout, since the agent watches through the typed clients.
func NewForAgent(config *rest.Config) (*Client, error) {
	s, err := newSession(config, contract.AgentName)
	if err != nil {
		return nil, err
	}
	return s.client(0)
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
func (c *Client) Close() { c.closeConnections() }

// over returns a copy of c that sends its requests through another transport.
func (c *Client) over(transport http.RoundTripper) (*Client, error) {
	timed := &http.Client{Transport: transport, Timeout: c.timeout}
	next := *c
	next.transport = transport
	var errs [3]error
	next.Interface = groups{c.Config, timed}
	next.Dynamic, errs[0] = dynamic.NewForConfigAndClient(c.Config, timed)
	next.Metadata, errs[1] = metadata.NewForConfigAndClient(c.Config, timed)
	next.streams, errs[2] = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(c.Config), &http.Client{Transport: transport})
	return &next, errors.Join(errs[:]...)
}
