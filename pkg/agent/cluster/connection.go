// Package cluster is the agent's view of one cluster: a connection that follows
// renewed tokens and tries endpoints in turn, and caches that all links share.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Manager names the agent to API servers, as a client and as the writer of fields.
const Manager = contract.AgentName

// Connection reaches one cluster as one link. Its clients last as long as the
// link does, and fail at once while the cluster is out of reach.
type Connection struct {
	Name     string
	Client   kubernetes.Interface
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// Health says whether the cluster answers.
	Health Watched[Health]

	access  Watched[*Access]
	session atomic.Pointer[session]
	remedy  atomic.Pointer[Remedy]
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
	// The API server's own fairness is the rate limit.
	config := &rest.Config{Host: "https://" + name, QPS: -1, WarningHandler: rest.NoWarnings{}}
	client := &http.Client{Transport: remedying{c, roundTripper{c}}}
	var dynamicErr, metadataErr, typedErr error
	c.Dynamic, dynamicErr = dynamic.NewForConfigAndClient(config, client)
	c.Metadata, metadataErr = metadata.NewForConfigAndClient(config, client)
	config.ContentType = runtime.ContentTypeProtobuf
	c.Client, typedErr = kubernetes.NewForConfigAndClient(config, client)
	return c, errors.Join(dynamicErr, metadataErr, typedErr)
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
		if health, changed := c.Health.Get(); health.Up || !Await(ctx, changed) {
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
	config := s.endpoint.config()
	config.BearerToken, config.Dial = token, s.dialer.DialContext
	return config, nil
}

func (c *Connection) current() (*session, string, error) {
	s := c.session.Load()
	if s == nil {
		return nil, "", fmt.Errorf("cluster %s is out of reach", c.Name)
	}
	access, _ := c.access.Get()
	return s, access.Token, nil
}

type roundTripper struct{ connection *Connection }

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	s, token, err := r.connection.current()
	if err != nil {
		return nil, err
	}
	if err := checkFence(request); err != nil {
		return nil, err
	}
	return s.send(request, token)
}
