package decide

import (
	"testing"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/object"
)

func TestHealthIsTimedByContent(t *testing.T) {
	const timeout = time.Minute
	now := time.Now()
	stored := healthClock{timers: []state.HealthTimer{{Object: "web", AppliedHash: 1, Since: now.Add(-timeout)}}}
	obj := func(name string, receipt object.AppliedHash) apply.UnhealthyObject {
		return apply.UnhealthyObject{Finding: object.Finding{Object: name}, AppliedHash: receipt}
	}
	for name, test := range map[string]struct {
		unhealthy []apply.UnhealthyObject
		overdue   bool
		oldest    string
	}{
		"the same content goes on":       {[]apply.UnhealthyObject{obj("web", 1)}, true, "web"},
		"another object changes nothing": {[]apply.UnhealthyObject{obj("api", 3), obj("web", 1)}, true, "web"},
		"new content starts again":       {[]apply.UnhealthyObject{obj("web", 3)}, false, "web"},
		"another object has its own":     {[]apply.UnhealthyObject{obj("api", 1)}, false, "api"},
		"health ends it":                 {},
	} {
		if got := stored.advanced(test.unhealthy, now); got.overdue(timeout, now) != test.overdue || got.oldest.Object != test.oldest {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
