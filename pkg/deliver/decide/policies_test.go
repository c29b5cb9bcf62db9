package decide

import (
	"reflect"
	"testing"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

func TestWhichPoliciesPassAWave(t *testing.T) {
	pod := func(name, text string) object.Object {
		return object.Object{APIVersion: "v1", Kind: "Pod", Name: name, JSON: []byte(text)}
	}
	drifted, other, held := pod("drifted", "1"), pod("other", "1"), pod("held", "1")
	inv := object.Inventory{}.Advance("1", []object.Object{drifted, other, held}).Advance("2", []object.Object{drifted, other})
	plain, always := state.Settings{Prune: object.PruneGuarded}, state.Settings{Prune: object.PruneAlways}
	reports, ignores := plain, plain
	reports.Drift.Mode, ignores.Drift.Ignore = fleet.DriftReport, []fleet.IgnoreRule{{Paths: []string{"/spec"}}}
	for name, test := range map[string]struct {
		from, to state.Settings
		objects  []object.Object
		passes   bool
	}{
		"Always":                             {plain, always, []object.Object{pod("drifted", "2")}, true},
		"Always, with a held object back":    {plain, always, []object.Object{drifted, other, held}, false},
		"Report":                             {plain, reports, []object.Object{pod("drifted", "2")}, true},
		"repair, with another object's edit": {reports, plain, []object.Object{drifted, pod("other", "2")}, true},
		"repair, with the hot fix in Git":    {reports, plain, []object.Object{pod("drifted", "2"), other}, false},
		"a new ignore rule":                  {plain, ignores, []object.Object{pod("drifted", "2")}, true},
		"one rule less":                      {ignores, plain, []object.Object{drifted, other}, true},
		"one rule less, with an edit":        {ignores, plain, []object.Object{drifted, pod("other", "2")}, false},
	} {
		head := state.Head{Settings: test.from, Status: state.Status{Drifted: state.Abridge([]object.Finding{{Object: "Pod drifted"}})}}
		want := test.from
		if test.passes {
			want = test.to
		}
		if got := policiesAhead(head, inv, test.to, test.objects); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
