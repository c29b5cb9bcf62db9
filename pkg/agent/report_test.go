package agent

import (
	"testing"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
)

func TestAnUnseenClusterMakesNoNamespaceIdle(t *testing.T) {
	var data map[string]string
	for i, step := range []struct {
		report report
		want   string
	}{
		{report{busy: []string{"a"}, state: "hosts"}, `{"version":1,"ready":true,"since":"2026-01-01T00:00:00Z","busy":["a"]}`},
		{report{busy: []string{"b"}}, `{"version":1,"ready":true,"since":"2026-01-01T00:00:00Z","busy":["b"]}`},
		{report{problem: "cut", partial: true}, `{"version":1,"ready":false,"message":"cut","since":"2026-01-01T02:00:00Z","busy":["b"]}`},
		{report{}, `{"version":1,"ready":true,"since":"2026-01-01T03:00:00Z"}`},
	} {
		var err error
		data, err = step.report.merge(data, time.Date(2026, 1, 1, i, 0, 0, 0, time.UTC))
		if err != nil || data[contract.LinkStatusKey] != step.want || data[contract.StateKey] != "hosts" {
			t.Errorf("step %d gives %v, %v", i, data, err)
		}
	}
}
