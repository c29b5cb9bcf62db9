package files

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/exclave-dev/exclave/test/must"
)

func TestAFailedReadIsTriedAgainAtTheSameVersion(t *testing.T) {
	dir := t.TempDir()
	tree, err := Open(dir)
	must.Succeed(t, err)
	defer tree.Close()
	tree.Version = func(string) string { return "same" }
	recorded := NewRecorder(tree)
	if _, err := recorded.ReadRaw("a.yaml"); err == nil {
		t.Fatal("a missing file was read")
	}
	recorded.Reads.Stamp(tree)
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "a.yaml"), nil, 0o600))
	if recorded.Reads.HoldIn(tree) {
		t.Error("the failure still holds")
	}
}
