package kube

import (
	"bytes"
	"context"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// ForbiddenHandler is told of a write in a namespace that the cluster has forbidden, with the body
// of the answer, when the write was sent, and how often before. It reports whether to send it again.
type ForbiddenHandler func(ctx context.Context, namespace, answer string, sent time.Time, attempt int) bool

// OnForbidden sets the handler for all the connection's writes. A forbidden write has changed
// nothing, so it is safe to repeat.
func (c *Connection) OnForbidden(handle ForbiddenHandler) { c.onForbidden.Store(&handle) }

// connectionTransport sends a Connection's requests, and repeats those that its ForbiddenHandler asks for.
type connectionTransport struct{ connection *Connection }

func (t connectionTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	handle := t.connection.onForbidden.Load()
	if handle == nil || request.GetBody == nil {
		return t.connection.send(request)
	}
	// An API server takes a moment to see what the handler has changed.
	backoff := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 2, Jitter: 0.2, Cap: time.Second, Steps: math.MaxInt}
	for attempt := 0; ; attempt++ {
		sent := time.Now()
		response, err := t.connection.send(request)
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
		if !(*handle)(request.Context(), namespace, string(answer), sent, attempt) {
			response.Body = io.NopCloser(bytes.NewReader(answer))
			return response, nil
		}
		if !Pause(request.Context(), backoff.Step()) {
			return nil, request.Context().Err()
		}
		request = request.Clone(request.Context())
		request.Body, err = request.GetBody()
		if err != nil {
			return nil, err
		}
	}
}
