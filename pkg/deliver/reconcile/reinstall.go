package reconcile

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// awaitOldNamespace lets a command that runs once follow an uninstall, whose namespace takes
// some seconds to go, and takes nothing new meanwhile. A reconciler simply tries again.
func (w *worker) awaitOldNamespace(ctx context.Context, client *kube.Client, record state.Record) error {
	if w.mode == decide.Forever || record.Exists {
		return nil
	}
	for waited := false; ; waited = true {
		namespace, err := client.CoreV1().Namespaces().Get(ctx, contract.Namespace, metav1.GetOptions{})
		switch {
		case waited && ctx.Err() != nil:
			w.shared.update(w.Name, func(s *ClusterStatus) {
				s.Status = state.Status{Reason: state.Refused, Message: "the namespace " + contract.Namespace + " is still being deleted; " +
					"`kubectl describe namespace " + contract.Namespace + "` says what holds it up"}
			})
			return context.Cause(ctx)
		case err != nil || namespace.DeletionTimestamp == nil:
			return nil //nolint:nilerr // Creating it comes next, and meets any fault that matters.
		}
		w.Observer.Progress(w.Name, "waiting for the old namespace "+contract.Namespace+" to go")
		kube.Pause(ctx, 500*time.Millisecond)
	}
}
