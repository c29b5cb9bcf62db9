package health

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/exclave-dev/exclave/test/must"
)

func TestCompile(t *testing.T) {
	for expression, want := range map[string]string{
		"status.conditions.filter(e, e.type == 'Ready').all(e, e.status == 'True')": "",
		"has(data.key) && status.?phase.orValue('') == 'Up'":                        "",
		"sets.contains(status.zones, ['a']) && type(status.n) == int":               "",
		"status.ready":       "",
		"status.phase ==":    "invalid CEL at 1:16",
		"status.x.frobbed()": "undeclared reference to 'frobbed'",
		"'Ready'":            "must be true or false",
		"":                   "invalid CEL",
	} {
		err := Compile(expression)
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n")) {
			t.Errorf("%q: got %v, want %q", expression, err, want)
		}
	}
}

func TestEvaluate(t *testing.T) {
	all := Expressions{Current: "status.up", Failed: "status.broken", InProgress: "status.busy"}
	loops := "status.l.all(a, status.l.all(b, status.l.all(c, status.l.all(d, a + b + c + d > 0))))"
	growth := "status.s" + strings.Repeat(".replace('x', status.s)", 8) + " != ''"
	for name, test := range map[string]struct {
		check  Expressions
		fields string
		state  State
		reason string
	}{
		"current":               {all, "status: {observedGeneration: 2, up: true, broken: false, busy: false}", Current, ""},
		"an old status":         {all, "status: {observedGeneration: 1, up: true, broken: true, busy: false}", InProgress, "generation 1"},
		"in progress is first":  {all, "status: {up: true, broken: true, busy: true}", InProgress, `"inProgress" is true: status.busy`},
		"failed is next":        {all, "status: {up: true, broken: true, busy: false}", Failed, `"failed" is true: status.broken`},
		"nothing is true":       {all, "status: {up: false, broken: false, busy: false}", InProgress, `"current" is false: status.up`},
		"a missing field":       {all, "status: {up: true, busy: false}", InProgress, "no such key: broken"},
		"no status":             {all, "spec: {}", InProgress, "status"},
		"not a boolean":         {Expressions{Current: "status.up"}, "status: {up: yes please}", InProgress, "of type string"},
		"any top-level field":   {Expressions{Current: "data.n > 1.5"}, "data: {'n': 2}", Current, ""},
		"too many steps":        {Expressions{Current: loops}, "status: {l: [" + strings.Repeat("1, ", 200) + "1]}", InProgress, "cost limit"},
		"too long a string":     {Expressions{Current: growth}, "status: {s: xxxxxxxxxx}", InProgress, "cost limit"},
		"a Secret stays secret": {Expressions{Current: "metadata[data.password]"}, "kind: Secret, data: {password: hunter2}", InProgress, "withheld"},
	} {
		t.Run(name, func(t *testing.T) {
			check, err := New(test.check)
			must.Succeed(t, err)
			var obj unstructured.Unstructured
			must.Succeed(t, yaml.Unmarshal([]byte("{metadata: {generation: 2}, "+test.fields+"}"), &obj.Object))
			if got := check.Evaluate(&obj); got.State != test.state || !strings.Contains(got.Reason, test.reason) || strings.Contains(got.Reason, "hunter2") {
				t.Errorf("got %+v", got)
			}
		})
	}
}
