package relay

import (
	"context"
	"fmt"
	"io"

	"k8s.io/client-go/rest"
)

// PortForward reaches a pod's port through config's API server.
// client-go's own dialer will not do: on a cut line it can be neither cancelled nor closed.
func PortForward(ctx context.Context, config *rest.Config, namespace, pod string, port int) (io.ReadWriteCloser, error) {
	upgraded, err := upgrade(ctx, config, namespace, pod)
	if err != nil {
		return nil, fmt.Errorf("port-forwarding: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = upgraded.Close() })()
	carrier, err := forward(upgraded, port)
	if err != nil {
		_ = upgraded.Close()
		return nil, fmt.Errorf("port-forwarding: %w", err)
	}
	return carrier, nil
}
