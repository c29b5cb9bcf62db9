package reconcile

import (
	"reflect"
	"testing"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render"
)

func TestWhichPoliciesPassAWave(t *testing.T) {
	pod := func(name, text string) render.Object {
		return render.Object{APIVersion: "v1", Kind: "Pod", Name: name, JSON: []byte(text)}
	}
	drifted, other, held := pod("drifted", "1"), pod("other", "1"), pod("held", "1")
	inv := apply.Inventory{}.Advance("1", []render.Object{drifted, other, held}).Advance("2", []render.Object{drifted, other})
	plain, always := state.Settings{Prune: fleet.PruneGuarded}, state.Settings{Prune: fleet.PruneAlways}
	reports, ignores := plain, plain
	reports.Drift.Mode, ignores.Drift.Ignore = fleet.DriftReport, []fleet.IgnoreRule{{Paths: []string{"/spec"}}}
	for name, test := range map[string]struct {
		from, to state.Settings
		objects  []render.Object
		passes   bool
	}{
		"Always":                             {plain, always, []render.Object{pod("drifted", "2")}, true},
		"Always, with a held object back":    {plain, always, []render.Object{drifted, other, held}, false},
		"Report":                             {plain, reports, []render.Object{pod("drifted", "2")}, true},
		"repair, with another object's edit": {reports, plain, []render.Object{drifted, pod("other", "2")}, true},
		"repair, with the hot fix in Git":    {reports, plain, []render.Object{pod("drifted", "2"), other}, false},
		"a new ignore rule":                  {plain, ignores, []render.Object{pod("drifted", "2")}, true},
		"one rule less":                      {ignores, plain, []render.Object{drifted, other}, true},
		"one rule less, with an edit":        {ignores, plain, []render.Object{drifted, pod("other", "2")}, false},
	} {
		head := state.Head{Settings: test.from, Status: state.Status{Drifted: state.Abridge([]apply.Finding{{Object: "Pod drifted"}})}}
		want := test.from
		if test.passes {
			want = test.to
		}
		if got := policiesAhead(head, inv, test.to, test.objects); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
