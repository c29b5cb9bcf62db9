package agent

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// elect stands for leader until ctx ends. The Lease is in the agent's own cluster,
// so that a cut link costs no leadership. A replica that loses it goes on serving
// admission, and stands again.
func (a *agent) elect(ctx context.Context) error {
	name := contract.AgentName
	if a.External != nil {
		name += "-" + a.External.Peering
	}
	for ctx.Err() == nil {
		terms := make(chan context.Context, 1)
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Name: name,
			Lock: &resourcelock.LeaseLock{
				LeaseMeta:  metav1.ObjectMeta{Namespace: contract.Namespace, Name: name},
				Client:     a.local.CoordinationV1(),
				LockConfig: resourcelock.ResourceLockConfig{Identity: a.Identity},
			},
			LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) { terms <- term },
				OnStoppedLeading: func() {},
			},
		})
		if err != nil {
			return err
		}
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			elector.Run(ctx)
		}()
		select {
		case term := <-terms:
			a.leading.Set(true)
			<-term.Done()
			a.leading.Set(false)
			<-ended
		case <-ended:
		}
	}
	a.release(ctx, name)
	return nil
}

// release lets another replica lead at once. The elector could do it, but would
// also try after a failed renewal, and go on leading while it waited for an answer.
func (a *agent) release(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	leases := a.local.CoordinationV1().Leases(contract.Namespace)
	lease, err := leases.Get(ctx, name, metav1.GetOptions{})
	if err != nil || lease.Spec.HolderIdentity == nil || *lease.Spec.HolderIdentity != a.Identity {
		return
	}
	lease.Spec.HolderIdentity = nil
	if _, err := leases.Update(ctx, lease, metav1.UpdateOptions{}); err != nil {
		a.Log.Warn("the next leader must wait for the Lease to lapse", "error", err)
	}
}
