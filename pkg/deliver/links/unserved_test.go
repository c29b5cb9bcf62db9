package links

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/must"
)

func TestAnUnservedPodFailsAndIsNotDeleted(t *testing.T) {
	failed, terminating := sortUnserved(*must.Parse[[]corev1.Pod](t, `[
  {metadata: {name: late}, status: {phase: Pending}},
  {metadata: {name: deleted, deletionTimestamp: "2026-01-01T00:00:00Z"}, status: {phase: Pending}},
  {metadata: {name: running}, status: {phase: Running}},
  {metadata: {name: done}, status: {phase: Succeeded}}]`))
	if len(failed) != 1 || failed[0].Name != "late" || failed[0].Status.Phase != corev1.PodFailed {
		t.Errorf("these fail: %v", failed)
	}
	if len(terminating) != 1 || terminating[0].Name != "deleted" {
		t.Errorf("these are removed: %v", terminating)
	}
}
