package agent

import (
	"github.com/exclave-dev/exclave/pkg/internal/agent/link"
	"github.com/exclave-dev/exclave/pkg/internal/agent/pods"
)

// parts lists what is done for a link. It is called once for each link, so what
// it builds may be shared between that link's parts and steps.
func parts(l *link.Link) []link.Part {
	steps := []pods.Step{}
	return []link.Part{
		{Name: "offload", Run: offload(steps)},
	}
}
