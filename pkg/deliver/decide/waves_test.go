package decide

import (
	"slices"
	"testing"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

func TestBlocker(t *testing.T) {
	for name, test := range map[string]struct {
		edit   func(first, last *fleet.Cluster)
		passed []string
		want   string
	}{
		"the lowest wave is named":     {want: "b-first"},
		"then the next":                {passed: []string{"b-first"}, want: "a-second"},
		"its own wave does not count":  {passed: []string{"b-first", "a-second"}},
		"a suspended cluster is asked": {edit: func(c, _ *fleet.Cluster) { c.Suspend = true }, want: "b-first"},
		"a Lost cluster is skipped":    {edit: func(c, _ *fleet.Cluster) { c.State = fleet.Lost }, want: "a-second"},
		"a Retired cluster is skipped": {edit: func(c, _ *fleet.Cluster) { c.State = fleet.Retired }, want: "a-second"},
		"a Pull cluster is skipped":    {edit: func(c, _ *fleet.Cluster) { c.Delivery = fleet.Pull }, want: "a-second"},
		"a Draining cluster counts":    {edit: func(c, _ *fleet.Cluster) { c.State = fleet.Draining }, want: "b-first"},
		"a Pull cluster does not wait": {edit: func(_, c *fleet.Cluster) { c.Delivery = fleet.Pull }},
	} {
		t.Run(name, func(t *testing.T) {
			in := func(name string, wave int) fleet.Cluster {
				return fleet.Cluster{Meta: fleet.Meta{Name: name}, Wave: wave}
			}
			f := &fleet.Fleet{Clusters: []fleet.Cluster{in("a-second", 1), in("b-first", 0), in("c-last", 2), in("d-last", 2)}}
			if test.edit != nil {
				test.edit(&f.Clusters[1], &f.Clusters[2])
			}
			got := ""
			if other := blocker(f, &f.Clusters[2], func(c *fleet.Cluster) bool { return slices.Contains(test.passed, c.Name) }); other != nil {
				got = other.Name
			}
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestOnlyReadyOnTheRevisionPassesAWave(t *testing.T) {
	for _, test := range []struct {
		progress          Progress
		strictly, inOrder bool
	}{
		{Progress{Revision: "new", Status: state.Status{Reason: state.Ready}}, true, true},
		{Progress{Revision: "old", Status: state.Status{Reason: state.Ready}}, false, false},
		{Progress{Revision: "new", Status: state.Status{Reason: state.Unreachable}}, false, false},
		{Progress{Revision: "new", Status: state.Status{Reason: state.Progressing}}, false, false},
		{Progress{Revision: "new", Status: state.Status{Reason: state.Progressing, Written: true}}, false, true},
	} {
		if test.progress.Passed("new", true) != test.strictly || test.progress.Passed("new", false) != test.inOrder {
			t.Errorf("%+v", test)
		}
	}
}
