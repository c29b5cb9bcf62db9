package agent

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/lease"
)

// leadership lasts while this replica holds the Lease.
type leadership struct {
	// allowed fails once another replica could be leading.
	allowed func() error
}

// elect competes for the Lease until ctx ends. The Lease is in the agent's own cluster,
// so that a cut link costs no leadership. A replica that loses it goes on serving
// admission, and competes again.
func (a *agent) elect(ctx context.Context) error {
	const pause = time.Second
	options := lease.Options{Name: contract.AgentName, Identity: a.Identity, Duration: a.LeaseDuration}
	if a.External != nil {
		options.Name += "-" + a.External.Peering
	}
	var lastError string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := lease.Hold(ctx, a.local, options, func(held context.Context, allowed func() error) error {
			a.Log.Info("took the Lease")
			lastError = ""
			a.leading.Set(&leadership{allowed})
			defer a.leading.Set(nil)
			<-held.Done()
			return nil
		})
		if ctx.Err() == nil && err.Error() != lastError {
			lastError = err.Error()
			a.Log.Warn("not leading", "error", err)
		}
	}, pause)
	return nil
}
