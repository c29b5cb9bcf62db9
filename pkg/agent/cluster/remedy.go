package cluster

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"time"
)

// Remedy is told of a write in a namespace that the cluster has forbidden, with the body of
// the answer, when the write was sent, and how often before. It reports whether to send it again.
type Remedy func(ctx context.Context, namespace, answer string, sent time.Time, attempt int) bool

// OnForbidden sets the remedy for all the connection's writes. A forbidden write has changed
// nothing, so it is safe to repeat.
func (c *Connection) OnForbidden(remedy Remedy) { c.remedy.Store(&remedy) }

// remedying is the transport that applies a connection's remedy.
type remedying struct {
	connection *Connection
	next       http.RoundTripper
}

func (r remedying) RoundTrip(request *http.Request) (*http.Response, error) {
	remedy := r.connection.remedy.Load()
	if remedy == nil || request.GetBody == nil {
		return r.next.RoundTrip(request)
	}
	for attempt := 0; ; attempt++ {
		sent := time.Now()
		response, err := r.next.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusForbidden {
			return response, err
		}
		answer, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil {
			return nil, err
		}
		_, path, _ := strings.Cut(request.URL.Path, "/namespaces/")
		namespace, _, _ := strings.Cut(path, "/")
		if !(*remedy)(request.Context(), namespace, string(answer), sent, attempt) {
			response.Body = io.NopCloser(bytes.NewReader(answer))
			return response, nil
		}
		request = request.Clone(request.Context())
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
}
