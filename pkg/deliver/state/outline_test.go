package state

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"reflect"
	"testing"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/must"
)

func secretOf(name, value string) render.Object {
	return render.Object{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: name, JSON: fmt.Appendf(nil, `{"value":%q}`, value)}
}

func TestOutline(t *testing.T) {
	salt := []byte("0123456789abcdef")
	added, changed, same := secretOf("added", "hunter1"), secretOf("changed", "hunter2"), secretOf("same", "hunter3")
	before := secretOf("changed", "old")
	gone := apply.Leftover{Ref: apply.RefOf(secretOf("gone", "")), LeftAt: "r1"}
	inv := apply.Inventory{
		Entries:   []apply.Entry{{Object: added, Receipt: 1}, {Object: changed, Receipt: 3}, {Object: same, Receipt: 5}},
		Leftovers: []apply.Leftover{gone},
	}
	packed, err := packOutline(inv, salt)
	must.Succeed(t, err)
	zipped, _ := base64.StdEncoding.DecodeString(packed)
	if text, _ := inflate(zipped); len(text) == 0 || bytes.Contains(text, []byte("hunter")) {
		t.Errorf("the outline is %s", text)
	}
	outline, err := unpackOutline(packed)
	must.Succeed(t, err)

	for name, test := range map[string]struct {
		stored, rendered []render.Object
		want             apply.Inventory
		complete         bool
	}{
		"all is stored":    {stored: inv.Objects(), want: inv, complete: true},
		"Git has the rest": {stored: []render.Object{before, same}, rendered: []render.Object{added, changed}, want: inv, complete: true},
		"other text is no use": {
			stored: []render.Object{before, same}, rendered: []render.Object{secretOf("added", "later")},
			want: apply.Inventory{
				Entries:   []apply.Entry{{Object: before}, {Object: same, Receipt: 5}},
				Leftovers: []apply.Leftover{gone, {Ref: apply.RefOf(added), Among: 3}},
			},
		},
	} {
		if got, complete := fillOutline(outline, salt, test.stored, test.rendered); complete != test.complete || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, %v", name, got, complete)
		}
	}
}

func TestAnOutlineWithNoSaltStillKnowsItsRunsAndItsSize(t *testing.T) {
	job := render.Object{APIVersion: "batch/v1", Kind: "Job", Namespace: "shop", Name: "migrate", JSON: []byte(`{}`)}
	inv := apply.Inventory{Entries: []apply.Entry{{Object: job, Receipt: 4}}}
	for i := range 30 {
		inv.Entries = append(inv.Entries, apply.Entry{Object: secretOf(fmt.Sprint(i), ""), Receipt: 1})
	}
	packed, err := packOutline(inv, []byte("lost"))
	must.Succeed(t, err)
	outline, err := unpackOutline(packed)
	must.Succeed(t, err)
	rendered := []render.Object{job}
	filled, _ := fillOutline(outline, []byte("new"), nil, rendered)
	next := filled.Advance("next", rendered)
	if plan := next.DecidePrune(fleet.PruneGuarded); next.Entries[0].Receipt != 4 || len(plan.Held) != 30 {
		t.Errorf("the Job's receipt is %d, and %d manifests are held", next.Entries[0].Receipt, len(plan.Held))
	}
}

func TestALargeOutlineKeepsItsNames(t *testing.T) {
	var inv apply.Inventory
	for i := range 20_000 {
		inv.Entries = append(inv.Entries, apply.Entry{Object: secretOf(fmt.Sprint("app-", i), fmt.Sprint(i)), Receipt: 1})
	}
	packed, err := packOutline(inv, nil)
	must.Succeed(t, err)
	outline, err := unpackOutline(packed)
	must.Succeed(t, err)
	if got, complete := fillOutline(outline, nil, nil, nil); complete || len(got.Leftovers) != len(inv.Entries) {
		t.Errorf("got %d leftovers", len(got.Leftovers))
	}
}

func TestWhenTheFallbackRecordCounts(t *testing.T) {
	annotations := map[string]string{
		headAnnotation: `{"version":1,"fleet":"f","cluster":"c","revision":"new"}`, baseAnnotation: "base", refusalAnnotation: "no",
	}
	for name, test := range map[string]struct {
		record            Record
		counts, destroyed bool
	}{
		"over the state that it follows": {record: Record{Exists: true, base: "base"}, counts: true},
		"over none":                      {counts: true, destroyed: true},
		"over damaged state":             {record: Record{Exists: true, Err: ErrDamaged}, counts: true, destroyed: true},
		"not once the state has moved":   {record: Record{Exists: true, base: "later"}},
		"not over a later release's":     {record: Record{Exists: true, Err: ErrNewer}},
	} {
		if got := test.record.supersededBy(annotations); (got.Revision == "new") != test.counts || got.Destroyed != test.destroyed {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
