package status

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

func TestLinkOf(t *testing.T) {
	f := &fleet.Fleet{
		Clusters: []fleet.Cluster{{Meta: fleet.Meta{Name: "east"}, State: fleet.Draining}},
		Peerings: []fleet.Peering{{Meta: fleet.Meta{Name: "main"}}},
	}
	noticed := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	node := func(ready corev1.ConditionStatus, reason string) *corev1.Node {
		return &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: ready, Reason: reason, Message: reason, LastTransitionTime: metav1.NewTime(noticed)},
		}}}
	}
	up, sick := node(corev1.ConditionTrue, "LinkUp"), node(corev1.ConditionFalse, "KubeletNotReady")
	const (
		released = `{"version":1,"ready":true,"since":"2026-01-01T00:00:00Z","busy":["ml"]}`
		counting = `{"version":1,"ready":true,"since":"2026-01-01T00:00:00Z","usage":{"pods":{"running":2}}}`
		hostCut  = `{"version":1,"ready":false,"message":"cannot reach east","usage":{"pods":{"running":2}}}`
	)
	for name, c := range map[string]struct {
		stored       string
		nodes        []*corev1.Node
		message      string
		counted, cut bool
	}{
		"an agent that counts":    {counting, []*corev1.Node{sick, up}, "", true, false},
		"a released agent":        {released, []*corev1.Node{up}, "", false, false},
		"no agent":                {"", nil, "its agent has not reported", false, false},
		"a damaged report":        {`{"ready":true,"usage":{"pods":3}}`, []*corev1.Node{up}, "its agent has not reported", false, false},
		"a silent agent":          {counting, []*corev1.Node{node(corev1.ConditionUnknown, "NodeStatusUnknown")}, "its agent has stopped, or cannot reach home", true, true},
		"a host that is cut off":  {hostCut, []*corev1.Node{node(corev1.ConditionFalse, "LinkDown")}, "cannot reach east", true, true},
		"a host with a sick node": {counting, []*corev1.Node{sick}, "no virtual node is Ready: KubeletNotReady", true, false},
	} {
		var stored *corev1.ConfigMap
		if c.stored != "" {
			stored = &corev1.ConfigMap{Data: map[string]string{contract.LinkStatusKey: c.stored}}
		}
		l := LinkOf(f, fleet.Link{Home: "hq", Host: "east", Peering: "main"}, stored, c.nodes)
		if l.State != fleet.Draining || l.Message != c.message || l.Ready != (c.message == "") || len(l.VirtualNodes) != len(c.nodes) ||
			(l.Usage != nil) != c.counted || (l.Resources != nil) != c.counted || l.AsOf.Equal(noticed) != c.cut {
			t.Errorf("%s: %+v", name, l)
		}
	}
}

func TestALinkSaysWhenItsHomeWasNotRead(t *testing.T) {
	f := &fleet.Fleet{Clusters: []fleet.Cluster{{Meta: fleet.Meta{Name: "east"}}}}
	for name, c := range map[string]struct {
		home            home
		unread, loading bool
	}{
		"it was read":          {home{read: true}, false, false},
		"it has yet to answer": {noNews().home, true, true},
		"it is not dialled":    {home{}, true, false},
		"it no longer answers": {home{read: true, err: errors.New("no answer")}, true, false},
	} {
		l := c.home.link(f, fleet.Link{Home: "hq", Host: "east"})
		if l.Unread != c.unread || l.Loading != c.loading || overLink(l).loading != c.loading {
			t.Errorf("%s: %+v", name, l)
		}
	}
}
