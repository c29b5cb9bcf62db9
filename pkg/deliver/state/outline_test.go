package state

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"reflect"
	"testing"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/must"
)

func secretOf(name, value string) object.Object {
	return object.Object{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: name, JSON: fmt.Appendf(nil, `{"value":%q}`, value)}
}

func lost(o object.Object, text []byte) object.Object {
	o.Lost, o.JSON = true, text
	return o
}

// refill is what the next holder makes of an inventory that could not be stored.
func refill(t *testing.T, inv object.Inventory, stored []object.Object) (object.Inventory, map[string]bool) {
	packed, err := packOutline(inv, nil)
	must.Succeed(t, err)
	outline, err := unpackOutline(packed)
	must.Succeed(t, err)
	return fillOutline(outline, nil, stored, nil)
}

func TestThePruneGuardCountsWhatWasLost(t *testing.T) {
	var all []object.Object
	for i := range 20 {
		all = append(all, secretOf(fmt.Sprint(i), ""))
	}
	filled, _ := refill(t, object.Inventory{}.Advance("full", all), all[1:])
	if plan := filled.Advance("empty", nil).DecidePrune(object.PruneGuarded.ForAll); len(plan.Held) != len(all) {
		t.Errorf("it deletes %v", plan.Delete)
	}
}

func TestAnOlderTextStaysLostUntilGitHasIt(t *testing.T) {
	older := []object.Object{secretOf("s", "older")}
	inv, _ := refill(t, object.Inventory{}.Advance("r2", []object.Object{secretOf("s", "newer")}), older)
	chunks, err := split(inv.Advance("r3", inv.Objects()), make([]byte, saltBytes))
	must.Succeed(t, err)
	inv, err = join(chunks)
	must.Succeed(t, err)
	inv, lacking := refill(t, inv, older)
	if !inv.Entries[0].Lost || len(lacking) > 0 {
		t.Errorf("after a save and another lockout it is %+v, and lacks %v", inv, lacking)
	}
	if next := inv.Advance("r4", older); next.Entries[0].Lost || next.SameObjects(inv) {
		t.Errorf("after a revert it is %+v", next)
	}
}

func TestOutline(t *testing.T) {
	salt := []byte("0123456789abcdef")
	added, changed, same := secretOf("added", "hunter1"), secretOf("changed", "hunter2"), secretOf("same", "hunter3")
	before := secretOf("changed", "old")
	gone := object.Leftover{Ref: secretOf("gone", "").Ref(), LeftAt: "r1"}
	inv := object.Inventory{
		Entries:   []object.Entry{{Object: added, AppliedHash: 1}, {Object: changed, AppliedHash: 3}, {Object: same, AppliedHash: 5}},
		Leftovers: []object.Leftover{gone},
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
		stored, rendered []object.Object
		want             object.Inventory
		complete         bool
	}{
		"all is stored":    {stored: inv.Objects(), want: inv, complete: true},
		"Git has the rest": {stored: []object.Object{before, same}, rendered: []object.Object{added, changed}, want: inv, complete: true},
		"other text is no use": {
			stored: []object.Object{before, same}, rendered: []object.Object{secretOf("added", "later")},
			want: object.Inventory{
				Entries:   []object.Entry{{Object: lost(added, nameOnly(added.Ref()))}, {Object: lost(changed, before.JSON)}, {Object: same, AppliedHash: 5}},
				Leftovers: []object.Leftover{gone},
			},
		},
	} {
		if got, lacking := fillOutline(outline, salt, test.stored, test.rendered); (len(lacking) == 0) != test.complete || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, %v", name, got, lacking)
		}
	}
}

func TestAnOutlineWithNoSaltStillKnowsItsRunsAndItsSize(t *testing.T) {
	job := object.Object{APIVersion: "batch/v1", Kind: "Job", Namespace: "shop", Name: "migrate", JSON: []byte(`{}`)}
	inv := object.Inventory{Entries: []object.Entry{{Object: job, AppliedHash: 4}}}
	for i := range 30 {
		inv.Entries = append(inv.Entries, object.Entry{Object: secretOf(fmt.Sprint(i), ""), AppliedHash: 1})
	}
	packed, err := packOutline(inv, []byte("lost"))
	must.Succeed(t, err)
	outline, err := unpackOutline(packed)
	must.Succeed(t, err)
	rendered := []object.Object{job}
	filled, _ := fillOutline(outline, []byte("new"), nil, rendered)
	next := filled.Advance("next", rendered)
	if plan := next.DecidePrune(object.PruneGuarded.ForAll); next.Entries[0].AppliedHash != 4 || len(plan.Held) != 30 {
		t.Errorf("the Job's hash is %d, and %d manifests are held", next.Entries[0].AppliedHash, len(plan.Held))
	}
}

func TestALargeOutlineKeepsItsNames(t *testing.T) {
	var inv object.Inventory
	for i := range 20_000 {
		inv.Entries = append(inv.Entries, object.Entry{Object: secretOf(fmt.Sprint("app-", i), fmt.Sprint(i)), AppliedHash: 1})
	}
	packed, err := packOutline(inv, nil)
	must.Succeed(t, err)
	outline, err := unpackOutline(packed)
	must.Succeed(t, err)
	if got, lacking := fillOutline(outline, nil, nil, nil); len(lacking) == 0 || len(got.Entries) != len(inv.Entries) {
		t.Errorf("got %d entries", len(got.Entries))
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
