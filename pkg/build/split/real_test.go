package split

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

var (
	repositories  = flag.String("repositories", "../../../../shared/real", "a folder whose kustomizations are each built in groups and whole")
	realGroupSize = flag.Int("group-size", 8, "the size of those groups")
)

func TestRealKustomizationsEqualWholeBuilds(t *testing.T) {
	root, err := filepath.Abs(*repositories)
	if _, missing := os.Stat(root); err != nil || missing != nil {
		t.Skip("no samples at", root)
	}
	quiet(t)
	t.Setenv("PATH", "") // Kustomize would run git for a remote base.
	var split, failedAlike int
	reasons := map[Reason]int{}
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name()) {
			return err
		}
		// One that was not read to its end may name a URL, and is kustomize's alone in any case.
		if tree := Read(filesys.MakeFsOnDisk(), filepath.Dir(name)); tree.unread != nil {
			reasons[reasonOf(tree.unread)]++
			return nil //nolint:nilerr // It is counted, and the walk goes on.
		}
		c := compare(filesys.MakeFsOnDisk(), filepath.Dir(name), *realGroupSize, nil)
		switch {
		case c.diff != "":
			t.Errorf("%s: -whole +split:\n%s", name, c.diff)
		case c.Whole != "":
			reasons[c.Whole]++
		case c.failed:
			failedAlike++
		default:
			split++
		}
		if len(c.Objects) > 2*usualGroupSize {
			t.Logf("%s: %d objects, %d runs of at most %d, %s against %s whole. %s", name, len(c.Objects), c.Runs, c.Largest, c.took, c.wholeTook, c.Whole)
		}
		return nil
	})
	t.Logf("%d were built in groups, and %d failed in groups as they do whole; built whole: %v", split, failedAlike, reasons)
	if err != nil || split == 0 {
		t.Error("none was split", err)
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Round(time.Millisecond)
}
