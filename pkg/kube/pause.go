package kube

import (
	"context"
	"time"
)

// Pause waits between two rounds of a loop, and reports false if ctx ends first.
func Pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
