package streams

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/must"
)

func TestARelayWithNoStream(t *testing.T) {
	const (
		pending  = "{status: {conditions: [{type: PodScheduled, status: 'False', message: untolerated taint}]}}"
		crashing = "{metadata: {name: relay-0}, status: {phase: Running, containerStatuses: [{ready: false}]}}"
		running  = "{status: {phase: Running, containerStatuses: [{ready: true}]}}"
	)
	for _, c := range []struct {
		pods                string
		simulated           bool
		elastic, awaitsNode bool
		detached            time.Duration
		known               bool
		problem             string
	}{
		{pods: pending + "," + pending, known: true, problem: "cannot be scheduled: untolerated taint"},
		{pods: pending, simulated: true, known: true, problem: "cannot be scheduled"},
		{pods: pending + "," + running},
		{pods: running, detached: attachTimeout - 1},
		{pods: pending + "," + running, detached: attachTimeout, known: true, problem: "cannot port-forward"},
		{pods: crashing, detached: attachTimeout, known: true, problem: "see the pod exclave-system/relay-0"},
		{detached: attachTimeout, known: true, problem: "has no pods"},
		{pods: running, simulated: true, detached: time.Hour, known: true},
		{pods: pending, elastic: true, awaitsNode: true, detached: time.Hour, known: true},
		{pods: pending, elastic: true, detached: wakeTimeout - 1},
		{pods: pending, elastic: true, detached: wakeTimeout, known: true, problem: "cannot be scheduled"},
		{pods: crashing, elastic: true, awaitsNode: true, detached: wakeTimeout - 1},
		{pods: crashing, elastic: true, awaitsNode: true, detached: wakeTimeout, known: true, problem: "is not running"},
	} {
		got := relayView{cluster: "east", pods: *must.Parse[[]*corev1.Pod](t, "["+c.pods+"]"), simulated: c.simulated, elastic: c.elastic, awaitsNode: c.awaitsNode, detached: c.detached}.judge()
		if got.Known != c.known || !strings.Contains(got.Problem, c.problem) || c.problem == "" && got.Problem != "" {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
