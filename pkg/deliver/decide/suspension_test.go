package decide

import (
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/object"
)

func TestStillFailing(t *testing.T) {
	// "web1 db2" is the first text of the object web, and the second of db.
	objects := func(texts string) (all []object.Object) {
		for text := range strings.FieldsSeq(texts) {
			all = append(all, object.Object{APIVersion: "v1", Kind: "Pod", Name: text[:len(text)-1], JSON: []byte(text)})
		}
		return all
	}
	digest := func(all []object.Object) string { return state.Salt{}.Digest(all) }
	for name, test := range map[string]struct {
		lastReady, stored, next string
		failed                  []string
		want                    bool
	}{
		"only the suspension":                {"web1 db1", "web2 db1", "web2 db1", []string{"Pod web"}, true},
		"an unrelated change":                {"web1 db1", "web2 db1", "web2 db2", []string{"Pod web"}, true},
		"one of two failures mended":         {"web1 db1", "web2 db2", "web3 db2", []string{"Pod web", "Pod db"}, true},
		"a fix":                              {"web1 db1", "web2 db1", "web3 db1", []string{"Pod web"}, false},
		"a removal":                          {"web1 db1", "web2 db1", "db1", []string{"Pod web"}, false},
		"a revert of what broke another":     {"web1 db1", "web1 db2", "db1 web1", []string{"Pod web"}, false},
		"trouble that no commit brought":     {"web1", "web1", "web1", []string{"Pod web"}, false},
		"never Ready":                        {"", "web1", "web1 db1", []string{"Pod web"}, true},
		"no object named, and no change":     {"web1", "web2", "web2", nil, true},
		"no object named, and another text":  {"web1", "web2", "web3", nil, false},
		"a build that failed and now builds": {"web1", "web1", "web2", nil, false},
	} {
		head := state.Head{LastReady: digest(objects(test.lastReady)), Unready: state.Unready{Objects: test.failed}}
		if got := StillFailing(head, objects(test.stored), objects(test.next), digest); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAFailureThatNamesNoObjectOutlastsAnUnrelatedEdit(t *testing.T) {
	of := func(kind, text string) object.Object {
		return object.Object{APIVersion: "v1", Kind: kind, Name: text[:1], JSON: []byte(text)}
	}
	stored := []object.Object{of("ResourceQuota", "q1"), of("Pod", "p1")}
	for name, test := range map[string]struct {
		reason state.Reason
		next   []object.Object
		want   bool
	}{
		"a lockout, and an edit":           {state.Refused, []object.Object{stored[0], of("Pod", "p2")}, true},
		"a lockout, and another quota":     {state.Refused, []object.Object{of("ResourceQuota", "q2"), stored[1]}, false},
		"a mass removal, and an edit":      {state.PruneHeld, []object.Object{stored[0], of("Pod", "p2")}, true},
		"a mass removal, and objects back": {state.PruneHeld, []object.Object{stored[0], stored[1], of("Pod", "r1")}, false},
	} {
		if got := StillFailing(state.Head{Unready: state.Unready{Reason: test.reason}}, stored, test.next, (state.Salt{}).Digest); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhenASuspendedClusterLetsARevisionPass(t *testing.T) {
	suspended := state.Status{Reason: state.Suspended}
	for name, test := range map[string]struct {
		progress Progress
		want     bool
	}{
		"not before it has been read": {Progress{}, false},
		"if it was Ready":             {Progress{Status: suspended}, true},
		"if it cannot be reached":     {Progress{Status: state.Status{Reason: state.Unreachable}}, true},
		"not before a review":         {Progress{Status: suspended, Unready: state.Unhealthy, Review: Review{Revision: "old"}}, false},
		"not with what failed":        {Progress{Status: suspended, Unready: state.Unhealthy, Review: Review{Revision: "new", Failing: true}}, false},
		"without what failed":         {Progress{Status: suspended, Unready: state.Unhealthy, Review: Review{Revision: "new"}}, true},
	} {
		if got := test.progress.passedSuspended("new"); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
