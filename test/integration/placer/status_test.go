package placer_test

import (
	"encoding/json"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// reports waits until a link's status counts a pod of a namespace that waits for a reason.
func (w *world) reports(t *testing.T, host, namespace string, state contract.PodState, reason string) {
	t.Helper()
	Await(t, w.home, contract.Namespace, contract.LinkStatusName(contract.LinkID("home", host)), func(stored *corev1.ConfigMap) error {
		status := contract.LinkStatus{Usage: &contract.LinkUsage{}}
		if err := json.Unmarshal([]byte(stored.Data[contract.LinkStatusKey]), &status); err != nil {
			return err
		}
		counted := slices.ContainsFunc(status.Usage.Namespaces, func(n contract.NamespaceUsage) bool {
			return n.Name == namespace && slices.ContainsFunc(n.Pods.Reasons, func(c contract.ReasonCount) bool { return c.State == state && c.Reason == reason })
		})
		return Want(counted, "it says %s", stored.Data[contract.LinkStatusKey])
	})
}
