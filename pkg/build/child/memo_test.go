package child

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/build/sops"
	"github.com/exclave-dev/exclave/pkg/build/split"
	"github.com/exclave-dev/exclave/test/must"
)

func TestAMemoIsSavedOnlyIfItIsSmallBesideTheMemory(t *testing.T) {
	var objects strings.Builder
	for i := range 70 {
		fmt.Fprintf(&objects, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {a: %s}}\n", i, strings.Repeat("x", 1<<10))
	}
	fs := filesys.MakeFsInMemory()
	must.Succeed(t, fs.WriteFile("/kustomization.yaml", []byte("resources: [all.yaml]")))
	must.Succeed(t, fs.WriteFile("/all.yaml", []byte(objects.String())))
	for memory, want := range map[int64]bool{1 << 20: false, 8 << 20: true} {
		m := openMemo(nil, memory)
		_, err := split.Read(fs, "/").Build(m.groups, encodeBuilt)
		must.Succeed(t, err)
		if saved := m.save(files.Decryption{StandIns: sops.FirstStandIns}) != nil; saved != want {
			t.Errorf("with %d bytes of memory, saved: %t", memory, saved)
		}
	}
}
