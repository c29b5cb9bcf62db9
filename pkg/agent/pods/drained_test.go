package pods

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
)

func TestOnlyAReplaceablePodLeavesADrainedPool(t *testing.T) {
	open, cordoned := &corev1.Node{}, &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}
	for name, test := range map[string]struct {
		restartPolicy string
		members       []*corev1.Node
		refused       bool
	}{
		"all are cordoned": {"Always", []*corev1.Node{cordoned, cordoned}, true},
		"one is open":      {"Always", []*corev1.Node{cordoned, open}, false},
		"there is none":    {"Always", nil, false},
		"a Job's pod":      {"Never", []*corev1.Node{cordoned}, false},
	} {
		home := must.Parse[corev1.Pod](t, "{metadata: {ownerReferences: [{kind: Some, controller: true}]}, spec: {restartPolicy: "+test.restartPolicy+"}}")
		if err := checkDrained(&contract.Link{}, home, test.members); (err != nil) != test.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
