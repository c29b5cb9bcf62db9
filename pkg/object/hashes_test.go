package object

import "testing"

func TestWithHashesLeavesTheOriginalAlone(t *testing.T) {
	a, b, gone := Object{Name: "a"}, Object{Name: "b"}, Object{Name: "gone"}
	before := Inventory{Entries: []Entry{{Object: a, AppliedHash: 1}, {Object: b, AppliedHash: 3}}}
	after := before.WithHashes(Hashes{b.Identity(): 0, gone.Identity(): 5})
	if len(after.Entries) != 2 || after.Entries[0].AppliedHash != 1 || after.Entries[1].AppliedHash != 0 {
		t.Errorf("got %+v", after.Entries)
	}
	if before.Entries[1].AppliedHash != 3 {
		t.Errorf("the original changed: %+v", before.Entries)
	}
}
