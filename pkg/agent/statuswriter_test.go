package agent

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
)

func TestAnUnseenClusterMakesNoNamespaceIdle(t *testing.T) {
	var data map[string]string
	for i, step := range []struct {
		report observation
		want   string
	}{
		{observation{busy: []string{"a"}, state: "hosts"}, `{"version":1,"ready":true,"since":"2026-01-01T00:00:00Z","busy":["a"]}`},
		{observation{busy: []string{"b"}}, `{"version":1,"ready":true,"since":"2026-01-01T00:00:00Z","busy":["b"]}`},
		{observation{problem: "cut", partial: true}, `{"version":1,"ready":false,"message":"cut","since":"2026-01-01T02:00:00Z","busy":["b"]}`},
		{observation{}, `{"version":1,"ready":true,"since":"2026-01-01T03:00:00Z"}`},
	} {
		var err error
		data, err = step.report.merge(data, time.Date(2026, 1, 1, i, 0, 0, 0, time.UTC))
		if err != nil || data[contract.LinkStatusKey] != step.want || data[contract.StateKey] != "hosts" {
			t.Errorf("step %d gives %v, %v", i, data, err)
		}
	}
}

func storedStatus(t *testing.T, data map[string]string) (status contract.LinkStatus) {
	must.Succeed(t, json.Unmarshal([]byte(data[contract.LinkStatusKey]), &status))
	return status
}

func TestFiguresStayWhileHomeIsUnseen(t *testing.T) {
	usage := &contract.LinkUsage{Usage: contract.Usage{Pods: contract.PodCounts{Running: 3}}}
	data, err := observation{usage: usage}.merge(nil, time.Now())
	must.Succeed(t, err)
	data, err = observation{problem: "no credential", partial: true}.merge(data, time.Now())
	must.Succeed(t, err)
	if got := storedStatus(t, data).Usage; got == nil || got.Pods.Running != 3 {
		t.Errorf("it stores %v", data)
	}
}

func TestFiguresGiveWayInAFullConfigMap(t *testing.T) {
	usage := &contract.LinkUsage{Waiting: []contract.PodReport{{Message: strings.Repeat("x", 500)}}}
	for i := range 5000 {
		usage.Namespaces = append(usage.Namespaces, contract.NamespaceUsage{Name: fmt.Sprintf("team-%04d", i)})
	}
	for room, want := range map[int]string{500_000: "200 and 4800 more", 2000: "0 and 5000 more", 300: "none"} {
		state := strings.Repeat("x", corev1.MaxSecretSize-room)
		data, err := observation{usage: usage, state: state, busy: []string{"team-0001"}}.merge(nil, time.Now())
		must.Succeed(t, err)
		status, got := storedStatus(t, data), "none"
		if status.Usage != nil {
			got = fmt.Sprintf("%d and %d more", len(status.Usage.Namespaces), status.Usage.MoreNamespaces)
		}
		if got != want || len(data[contract.LinkStatusKey]) > room || len(status.Busy) != 1 || data[contract.StateKey] != state {
			t.Errorf("with room for %d bytes it stores %d, with namespaces: %s", room, len(data[contract.LinkStatusKey]), got)
		}
	}
}

func TestABurstOfPodsIsFewWrites(t *testing.T) {
	pace, now, seen := newPacer(), time.Now(), observation{}
	// writesIn observes once a second.
	writesIn := func(seconds int, change func()) (writes int) {
		for range seconds {
			now = now.Add(time.Second)
			change()
			if pace.due(seen, now) {
				pace.wrote(seen, now)
				writes++
			}
		}
		return writes
	}
	nothing, pods := func() {}, func() { seen.usage = &contract.LinkUsage{} }
	for _, step := range []struct {
		what    string
		seconds int
		change  func()
		want    int
	}{
		{"the first report", 1, nothing, 1},
		{"rest", 50, nothing, 0},
		{"a few changes", figuresBurst, pods, figuresBurst},
		{"a minute of changes", 60, pods, 12},
		{"a cut in the midst of them", 1, func() { seen.problem = "cut" }, 1},
		{"more changes", 2, pods, 1},
		{"the last change, which was held back", 5, nothing, 1},
		{"rest again", 50, nothing, 0},
	} {
		if got := writesIn(step.seconds, step.change); got != step.want {
			t.Errorf("%s: %d writes, want %d", step.what, got, step.want)
		}
	}
}
