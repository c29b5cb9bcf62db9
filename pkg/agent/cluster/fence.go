package cluster

import (
	"context"
	"net/http"
)

type fenceKey struct{}

// Fenced returns a context under which a Connection asks allowed before each write.
// A leader that was frozen wakes with old caches, and before its context has ended.
func Fenced(ctx context.Context, allowed func() error) context.Context {
	return context.WithValue(ctx, fenceKey{}, allowed)
}

func checkFence(request *http.Request) error {
	if allowed, fenced := request.Context().Value(fenceKey{}).(func() error); fenced && request.Method != http.MethodGet {
		return allowed()
	}
	return nil
}
