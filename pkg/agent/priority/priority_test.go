package priority

import (
	"testing"

	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
)

func TestClassInHost(t *testing.T) {
	const ours, urgent = "{metadata: {name: exclave-unlent}}, ", "{metadata: {name: urgent}, value: 100}, "
	host := contract.Host{PriorityClasses: []string{"urgent"}}
	for _, c := range []struct {
		name, classes, want string
		refused             bool
	}{
		{name: "urgent", classes: ours + urgent, want: "urgent"},
		{name: "urgent", classes: ours, want: "urgent", refused: true},
		{name: "system-node-critical", classes: ours + "{metadata: {name: system-node-critical}, value: 2000001000}"},
		{name: "", classes: ours + "{metadata: {name: usual}, value: 10, globalDefault: true}", want: contract.UnlentPriorityClass},
		{name: "other", classes: ours + "{metadata: {name: spare}, value: -1}", want: contract.UnlentPriorityClass},
		{name: "", classes: "{metadata: {name: spare}, value: -1}"},
	} {
		classes := *must.Parse[[]*schedulingv1.PriorityClass](t, "["+c.classes+"]")
		if got, err := classInHost(host, c.name, classes), check(host, c.name, classes); got != c.want || (err != nil) != c.refused {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
