package nodes

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

func TestANodeTakesNoPodsWithoutItsRelay(t *testing.T) {
	unknown, up, down := link.RelayHealth{}, link.RelayHealth{Known: true}, link.RelayHealth{Known: true, Problem: "it is Pending"}
	node, clock := &corev1.Node{}, time.Now()
	for _, step := range []struct {
		name   string
		relays link.RelayHealth
		inUse  bool
		want   string
	}{
		{"a new node waits", unknown, false, "ready False, unavailable True"},
		{"the relay attaches", up, false, "ready True, unavailable False"},
		{"a new leader leaves it open", unknown, true, "ready True, unavailable False"},
		{"its pods stay", down, true, "ready True, unavailable True"},
		{"a new leader leaves it closed", unknown, true, "ready True, unavailable True"},
		{"its pods have gone", down, false, "ready False, unavailable True"},
		{"the relay is back", up, false, "ready True, unavailable False"},
	} {
		sync := func() *corev1.Node {
			clock = clock.Add(time.Minute)
			next := node.DeepCopy()
			showHost(next, &contract.Link{}, Group{}, nil, metav1.NewTime(clock))
			showRelays(node, next, step.relays, func() bool { return step.inUse }, metav1.NewTime(clock))
			return next
		}
		node = sync()
		if got := fmt.Sprintf("ready %s, unavailable %s", contract.NodeCondition(node, corev1.NodeReady).Status, contract.NodeCondition(node, corev1.NodeNetworkUnavailable).Status); got != step.want {
			t.Errorf("%s: %s", step.name, got)
		}
		if !equality.Semantic.DeepEqual(node, sync()) {
			t.Errorf("%s: the node would be written again", step.name)
		}
	}
}
