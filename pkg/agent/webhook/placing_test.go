package webhook_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
)

// handsToPlacer shows which pods both forms of admission leave for the placer.
func handsToPlacer(t *testing.T, l *lab.Lab) {
	const member = "labels: {kind: step, team: a, size: s}"
	for _, c := range []struct {
		name, namespace, metadata, spec string
		policy                          string
		gates                           int
	}{
		{"a choice of hosts", "named", "", "", "teams", 1},
		{"a gate of its own", "named", "labels: {app: web}", "schedulingGates: [{name: example.com/queue}]", "teams", 2},
		{"home comes first", "prefer", "", "", "prefer", 0},
		{"one of a group that selects its host", "jobs", member, "nodeSelector: {exclave.dev/host: west}", "jobs", 1},
		{"home may run it, under a glob", "either", "", "", "", 0},
		{"one host", "east", "", "", "", 0},
		{"it selects its host", "named", "", "nodeSelector: {exclave.dev/host: west}", "", 0},
		{"it names its node", "jobs", member, "nodeName: real", "", 0},
		{"a DaemonSet's", "named", ownedBy("DaemonSet"), "", "", 0},
	} {
		got := admitInBoth(t, l, template(t, c.namespace, c.metadata, c.spec), false)
		unplaced := slices.Contains(got.Spec.Tolerations, contract.VirtualToleration(contract.Unplaced))
		if got.Labels[contract.PlacedByLabel] != c.policy || len(got.Spec.SchedulingGates) != c.gates || unplaced != (c.policy != "") {
			t.Errorf("%s: it has %v, %v and %v", c.name, got.Labels, got.Spec.SchedulingGates, got.Spec.Tolerations)
		}
		if diff := cmp.Diff(got, admitInBoth(t, l, got, false)); diff != "" {
			t.Errorf("%s: steering it again changed it:\n%s", c.name, diff)
		}
	}
}
