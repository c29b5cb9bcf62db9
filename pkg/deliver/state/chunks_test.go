package state

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/exclave-dev/exclave/pkg/object"
)

const salt = "0123456789abcdef"

func configMap(i int, value string) object.Object {
	return object.Object{APIVersion: "v1", Kind: "ConfigMap", Name: fmt.Sprint("c", i), Generated: i%7 == 0, JSON: fmt.Appendf(nil, `{"value":%q}`, value)}
}

func TestChunksHoldAnyInventoryWhole(t *testing.T) {
	large := strings.Repeat("x", chunkBytes+1)
	rapid.Check(t, func(t *rapid.T) {
		var inv object.Inventory
		for revision := range 2 {
			var objects []object.Object
			for _, i := range rapid.SliceOfNDistinct(rapid.IntRange(0, 400), 0, 30, rapid.ID).Draw(t, "names") {
				objects = append(objects, configMap(i, rapid.SampledFrom([]string{"", "<a&b>", "two\nlines", "é"}).Draw(t, "value")))
			}
			if rapid.IntRange(0, 20).Draw(t, "large") == 20 {
				objects = append(objects, configMap(401, large))
			}
			inv = inv.Advance(fmt.Sprint(revision), objects)
			inv.Staged = append(inv.Staged, objects[:len(objects)/3]...)
		}
		for _, leftover := range inv.Leftovers[:len(inv.Leftovers)/2] {
			inv.Pruned = append(inv.Pruned, object.Pruned{Ref: leftover.Ref, At: time.Unix(1e9, 0).UTC()})
		}
		chunks, err := split(inv, []byte(salt))
		if err != nil || slices.ContainsFunc(chunks, func(c chunk) bool { return len(c) > saltBytes+chunkBytes }) {
			t.Fatal("a chunk is too large, or", err)
		}
		joined, err := join(chunks)
		if err != nil || !joined.SameObjects(inv) || !slices.Equal(joined.Leftovers, inv.Leftovers) || !cmp.Equal(joined.Pruned, inv.Pruned) {
			t.Fatal(err, cmp.Diff(inv, joined))
		}
		if !slices.EqualFunc(joined.Staged, inv.Staged, func(a, b object.Object) bool { return a.Ref() == b.Ref() && string(a.JSON) == string(b.JSON) }) {
			t.Fatal(cmp.Diff(inv.Staged, joined.Staged))
		}
	})
}

func TestAStandInIsNeverStored(t *testing.T) {
	o := configMap(1, "")
	o.AtApply = &object.AtApply{}
	if _, err := split(object.Inventory{}.Advance("", []object.Object{o}), []byte(salt)); err == nil {
		t.Error("it is stored")
	}
}

func TestOneChangedObjectChangesOneChunk(t *testing.T) {
	names := func(changed int) (names []string) {
		objects := make([]object.Object, 3000)
		for i := range objects {
			objects[i] = configMap(i, fmt.Sprint(i == changed))
		}
		chunks, _ := split(object.Inventory{}.Advance("", objects), []byte(salt))
		for _, c := range chunks {
			names = append(names, c.name())
		}
		return names
	}
	before := names(-1)
	for _, changed := range []int{0, 1234, 2999} {
		if fresh := slices.DeleteFunc(names(changed), func(name string) bool { return slices.Contains(before, name) }); len(fresh) != 1 || len(before) < 5 {
			t.Errorf("object %d changed %d of %d chunks", changed, len(fresh), len(before))
		}
	}
}
