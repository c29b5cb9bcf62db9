package state

import (
	"encoding/base64"
	"errors"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/fuzz"
	"github.com/exclave-dev/exclave/test/must"
)

func FuzzParseHead(f *testing.F) {
	fuzz.Seed(f, `{"version":1,"fleet":"f","cluster":"c","status":{"held":{"count":3}}}`, `{"version":2}`)
	f.Fuzz(func(t *testing.T, text []byte) {
		head, err := ParseHead(string(text))
		if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewer) {
			t.Error(err)
		}
		if held := head.Status.Held; held.Count != 0 && held.String() == "" {
			t.Errorf("%+v says nothing", held)
		}
	})
}

func FuzzApps(f *testing.F) {
	fuzz.Seed(f, `{"apps":[{"name":"web","status":{"reason":"Ready"},"history":[{"revision":"main@sha1:1","message":"é"}]}],"history":[{"revision":"main@sha1:1"}]}`)
	f.Fuzz(func(t *testing.T, text []byte) {
		counted := Head{AppSummary: AppSummary{Count: 1}}
		head, err := withApps(counted, deflate(text))
		if err != nil {
			if !errors.Is(err, ErrDamaged) {
				t.Error(err)
			}
			return
		}
		packed, err := packApps(head, mostAppBytes)
		must.Succeed(t, err)
		if again, err := withApps(counted, packed); err != nil || again.Apps[0].Name != head.Apps[0].Name {
			t.Errorf("stored again, %+v became %+v: %v", head.Apps, again.Apps, err)
		}
	})
}

// Whatever opens as an inventory can be stored again with nothing lost, and filled if it is an outline.
func FuzzInventory(f *testing.F) {
	objects := []object.Object{configMap(0, "a"), configMap(1, "two\nlines"), configMap(2, "é")}
	inv := object.Inventory{}.Advance("1", objects).Advance("2", objects[:2])
	inv.Previous, inv.Staged, inv.Pruned = objects[:1], objects[1:], []object.Pruned{{Ref: objects[2].Ref(), At: time.Unix(1e9, 0).UTC()}}
	chunks, err := split(inv, []byte(salt))
	must.Succeed(f, err)
	var whole []byte
	for _, c := range chunks {
		whole = append(whole, c[saltBytes:]...)
	}
	packed, err := packOutline(inv, []byte(salt))
	must.Succeed(f, err)
	zipped, err := base64.StdEncoding.DecodeString(packed)
	must.Succeed(f, err)
	outline, err := inflate(zipped)
	must.Succeed(f, err)
	fuzz.Seed(f, string(whole), string(outline))

	sizes := func(inv object.Inventory) [5]int {
		return [5]int{len(inv.Entries), len(inv.Leftovers), len(inv.Previous), len(inv.Staged), len(inv.Pruned)}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		inv, err := join([]chunk{append([]byte(salt), text...)})
		if err != nil {
			return
		}
		chunks, err := split(inv, []byte(salt))
		must.Succeed(t, err)
		if again, err := join(chunks); err != nil || sizes(again) != sizes(inv) {
			t.Errorf("stored again, %v became %v: %v", sizes(inv), sizes(again), err)
		}
		if filled, _ := fillOutline(inv, []byte(salt), nil, objects); len(filled.Entries)+len(filled.Leftovers) != len(inv.Entries)+len(inv.Leftovers) {
			t.Errorf("filled, %v became %v", sizes(inv), sizes(filled))
		}
	})
}
