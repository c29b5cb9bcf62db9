package apply

import (
	"slices"
	"testing"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

func TestARunOutlivesAChangeOfIgnoreRules(t *testing.T) {
	job := object.Object{APIVersion: "batch/v1", Kind: "Job", Namespace: "app", Name: "j"}
	job.JSON = []byte(`{"apiVersion":"batch/v1","kind":"Job"}`)
	inv := object.Inventory{Entries: []object.Entry{{Object: job, AppliedHash: 7}, {Object: job, AppliedHash: object.RunFailed}, {Object: job}}}
	for i, name := range []string{"running", "failed", "new"} {
		inv.Entries[i].Name = name
	}
	inv = inv.WithHashes(ClearHashes(inv.Entries, nil, []fleet.IgnoreRule{{Paths: []string{"/spec/suspend"}}}))
	if got := []object.AppliedHash{inv.Entries[0].AppliedHash, inv.Entries[1].AppliedHash, inv.Entries[2].AppliedHash}; !slices.Equal(got, []object.AppliedHash{object.RunCreated, object.RunFailed, 0}) {
		t.Errorf("got %v", got)
	}
}
