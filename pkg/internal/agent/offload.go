package agent

import (
	"context"

	"github.com/exclave-dev/exclave/pkg/internal/agent/link"
	"github.com/exclave-dev/exclave/pkg/internal/agent/pods"
)

func offload([]pods.Step) func(context.Context, *link.Link) error {
	return func(context.Context, *link.Link) error { return nil }
}
