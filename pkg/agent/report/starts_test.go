package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
)

func TestTheTimeAddedToAStart(t *testing.T) {
	atHome := map[string]Pod{
		"unplaced": {PodReport: contract.PodReport{State: contract.PodUnplaced, Reason: "NoRoom"}},
		"sent":     {PodReport: contract.PodReport{State: contract.PodWaiting, Reason: "NoRoom"}},
		"trial":    {PodReport: contract.PodReport{State: contract.PodWaiting, Reason: WaitingInHost}, InHost: true},
		"bound":    {PodReport: contract.PodReport{State: contract.PodWaiting, Reason: Starting, Node: "n"}},
		"refused":  {PodReport: contract.PodReport{State: contract.PodWaiting, Reason: "OverQuota", Node: "n"}},
		"recorded": {PodReport: contract.PodReport{State: contract.PodWaiting, Reason: Starting, Node: "n"}, InHost: true},
		"running":  {PodReport: contract.PodReport{State: contract.PodRunning, Node: "n"}, InHost: true},
	}
	// Each word takes a second.
	for story, want := range map[string]string{
		"unplaced . . bound . made recorded . scheduled running":                "[2s]",
		"unplaced sent made trial . . scheduled . . recorded scheduled running": "[4s]",
		"sent made trial . . unplaced . sent made scheduled running":            "[2s]",
		"bound refused . . made recorded running":                               "[]",
		"refused . . made recorded running":                                     "[]",
		"recorded made scheduled running":                                       "[]",
		"made running scheduled":                                                "[]",
	} {
		got := []time.Duration{}
		timer := NewStartTimer(func(added time.Duration) { got = append(got, added) })
		for i, event := range strings.Fields(story) {
			now := time.Unix(int64(i), 0)
			if pod, home := atHome[event]; home {
				timer.SawAtHome("u", &pod, now)
			} else if event != "." {
				timer.SawInHost("u", event == "scheduled", now)
			}
		}
		if fmt.Sprint(got) != want || len(timer.pods) != 0 {
			t.Errorf("%s: %v, want %s; it remembers %d pods", story, got, want, len(timer.pods))
		}
	}
}
