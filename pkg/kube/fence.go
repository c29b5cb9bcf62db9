package kube

import (
	"context"
	"net/http"
)

type fenceKey struct{}

// WithFence returns a context under which every Client calls allowed before each write, and
// sends nothing if that fails. A leader that was frozen wakes with old caches, and would
// otherwise write before it noticed that its Lease had lapsed.
func WithFence(ctx context.Context, allowed func() error) context.Context {
	return context.WithValue(ctx, fenceKey{}, func() error {
		if err := checkFence(ctx); err != nil {
			return err
		}
		return allowed()
	})
}

// Fenced returns a client on the same connections that puts the fence on every request, whatever its context.
func (c *Client) Fenced(allowed func() error) (*Client, error) {
	return c.over(fencingTransport{next: c.transport, allowed: allowed})
}

func checkFence(ctx context.Context) error {
	if allowed, fenced := ctx.Value(fenceKey{}).(func() error); fenced {
		return allowed()
	}
	return nil
}

type fencingTransport struct {
	next    http.RoundTripper
	allowed func() error
}

func (f fencingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return f.next.RoundTrip(request.WithContext(WithFence(request.Context(), f.allowed)))
}

// WrappedRoundTripper lets client-go cancel a request without logging that it cannot.
func (f fencingTransport) WrappedRoundTripper() http.RoundTripper { return f.next }
