package reconcile

import (
	"testing"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

func TestHealthIsTimedByContent(t *testing.T) {
	const timeout = time.Minute
	now := time.Now()
	stored := healthClock{timers: []state.HealthTimer{{Object: "web", Receipt: 1, Since: now.Add(-timeout)}}}
	object := func(name string, receipt apply.Receipt) apply.UnhealthyObject {
		return apply.UnhealthyObject{Finding: apply.Finding{Object: name}, Receipt: receipt}
	}
	for name, test := range map[string]struct {
		unhealthy []apply.UnhealthyObject
		overdue   bool
		oldest    string
	}{
		"the same content goes on":       {[]apply.UnhealthyObject{object("web", 1)}, true, "web"},
		"another object changes nothing": {[]apply.UnhealthyObject{object("api", 3), object("web", 1)}, true, "web"},
		"new content starts again":       {[]apply.UnhealthyObject{object("web", 3)}, false, "web"},
		"another object has its own":     {[]apply.UnhealthyObject{object("api", 1)}, false, "api"},
		"health ends it":                 {},
	} {
		if got := stored.advanced(test.unhealthy, now); got.overdue(timeout, now) != test.overdue || got.oldest.Object != test.oldest {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
