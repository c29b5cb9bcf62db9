package kube

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// Connection reaches one cluster as one link, across renewed tokens and failed endpoints.
type Connection struct {
	Name string
	// Client lasts as long as the connection, and fails at once while the cluster is out of reach.
	// It has no timeout, and its Config names no real server.
	Client *Client
	// Health says whether the cluster answers.
	Health watched.Value[Health]

	access watched.Value[*Access]
	// active is nil while the cluster is out of reach.
	active      atomic.Pointer[activeEndpoint]
	onForbidden atomic.Pointer[ForbiddenHandler]
}

type activeEndpoint struct {
	endpoint Endpoint
	session  *session
}

// Access is what it takes to reach a cluster.
type Access struct {
	Endpoints []Endpoint
	Token     string
}

// Endpoint is one way to an API server.
type Endpoint struct {
	URL string
	// Proxy is a kubeconfig's proxy-url, or empty.
	Proxy      string
	ServerName string
	CA         string
}

func (e Endpoint) open() (*session, error) {
	dial, err := dialerFor(e.Proxy)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.URL, err)
	}
	config := &rest.Config{Host: e.URL, Dial: dial, TLSClientConfig: rest.TLSClientConfig{ServerName: e.ServerName, CAData: []byte(e.CA)}}
	if e.Proxy != "" {
		// The dialer goes through the endpoint's own proxy, in place of the environment's.
		config.Proxy = http.ProxyURL(nil)
	}
	s, err := newSession(config, contract.AgentName)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.URL, err)
	}
	return s, nil
}

// Health is the outcome of the last probes. Its zero value means that there has been none.
type Health struct {
	Up bool
	// Problem says why the cluster is out of reach.
	Problem string
	// Unauthorized is true when the cluster answers, and refuses the token.
	Unauthorized bool
}

// NewConnection returns a connection that is down until it has an Access and is Run.
func NewConnection(name string) (*Connection, error) {
	c := &Connection{Name: name}
	config := &rest.Config{Host: "https://" + name, QPS: -1, WarningHandler: rest.NoWarnings{}}
	config.ContentType = runtime.ContentTypeProtobuf
	var err error
	c.Client, err = (&Client{Config: config, closeConnections: func() { c.use(nil) }, kinds: &kinds{}}).over(connectionTransport{c})
	return c, err
}

// SetAccess changes the endpoints and the token. Open requests go on if their endpoint stays.
func (c *Connection) SetAccess(access Access) { c.access.Set(&access) }

// Up reports whether the cluster answers.
func (c *Connection) Up() bool {
	health, _ := c.Health.Get()
	return health.Up
}

// AwaitUp waits until the cluster answers, or ctx ends.
func (c *Connection) AwaitUp(ctx context.Context) {
	for {
		if health, changed := c.Health.Get(); health.Up || !watched.Await(ctx, changed) {
			return
		}
	}
}

// Config returns the endpoint and token now in use, for a caller that makes its
// own transport. Ask again for each new stream. The streams are closed when the
// endpoint stops answering.
func (c *Connection) Config() (*rest.Config, error) {
	s, token, err := c.current()
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(s.config)
	config.BearerToken = token
	return config, nil
}

func (c *Connection) current() (*session, string, error) {
	active := c.active.Load()
	if active == nil {
		return nil, "", fmt.Errorf("cluster %s is out of reach", c.Name)
	}
	access, _ := c.access.Get()
	return active.session, access.Token, nil
}

// send makes one request to the endpoint in use.
func (c *Connection) send(request *http.Request) (*http.Response, error) {
	s, token, err := c.current()
	if err != nil {
		return nil, err
	}
	return s.send(request, token)
}
