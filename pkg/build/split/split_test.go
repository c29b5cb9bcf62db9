package split

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	kresource "sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

var (
	seeds     = flag.Uint64("seeds", 6, "how many random repositories to build")
	firstSeed = flag.Uint64("first-seed", 1, "the first of them")
)

func (r repository) fs(t testing.TB) filesys.FileSystem {
	fs := filesys.MakeFsInMemory()
	for name, content := range r {
		if err := fs.WriteFile(name, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return fs
}

func (r repository) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r)) {
		fmt.Fprintf(&text, "-- %s --\n%s\n", name, r[name])
	}
	return text.String()
}

func encode(r *kresource.Resource) Object {
	encoded, err := r.MarshalJSON()
	return Object{APIVersion: r.GetApiVersion(), Kind: r.GetKind(), Namespace: r.GetNamespace(), Name: r.GetName(), JSON: encoded, Failure: fmt.Sprint(err)}
}

// comparison is a build that has been compared with a whole one.
type comparison struct {
	Result
	failed          bool
	memo            []byte
	took, wholeTook time.Duration
	// diff is "" if the objects or the error are the same.
	diff string
}

var address = regexp.MustCompile(`0x[0-9a-f]+`)

// compare builds in groups of some size. With 0, each unit is alone with what it needs, where a missing rule shows soonest.
func compare(fs filesys.FileSystem, dir string, groupSize int, earlier []byte) comparison {
	began := processorTime()
	tree, memo := Read(fs, dir), NewMemo(earlier)
	tree.groupSize = groupSize
	result, failure := tree.Build(memo, encode)
	c := comparison{Result: result, failed: failure != nil, took: processorTime() - began, memo: memo.Save()}
	began = processorTime()
	resources, wantFailure := Run(fs, dir)
	if failure != nil || wantFailure != nil {
		// Kustomize follows references in the order of a map, so either of two such errors may come first.
		const ofReference = "updating name reference"
		want, got := address.ReplaceAllString(fmt.Sprint(wantFailure), ""), address.ReplaceAllString(fmt.Sprint(failure), "")
		if !strings.Contains(want, ofReference) || !strings.Contains(got, ofReference) {
			c.diff = cmp.Diff(want, got)
		}
		return c
	}
	var want, got []string
	for _, r := range resources {
		want = append(want, string(encode(r).JSON))
	}
	for _, o := range result.Objects {
		got = append(got, string(o.JSON))
	}
	c.wholeTook = processorTime() - began
	if tree.top.SortOptions == nil {
		slices.Sort(want)
		slices.Sort(got)
	}
	if !slices.Equal(want, got) {
		c.diff = cmp.Diff(want, got)
	}
	return c
}

// quiet drops kustomize's warnings about deprecated fields.
func quiet(t testing.TB) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	stderr := os.Stderr
	os.Stderr = null
	log.SetOutput(null)
	t.Cleanup(func() {
		os.Stderr = stderr
		log.SetOutput(stderr)
		_ = null.Close()
	})
}

// checkSeed builds a random repository, and then some edits of it with the first's memo.
func checkSeed(t *testing.T, seed uint64) comparison {
	d := newDice(seed)
	first := compare(d.files.fs(t), "/top", []int{0, 0, 0, 3}[seed%4], nil)
	if first.diff != "" || first.Whole == errUnforeseen {
		t.Fatalf("seed %d: %s -whole +split:\n%s\n%s", seed, first.Whole, first.diff, d.files)
	}
	for i := 0; i < 2 && first.memo != nil; i++ {
		edited := d.edited()
		if next := compare(edited.fs(t), "/top", 1, first.memo); next.diff != "" {
			t.Fatalf("seed %d, with a memo: -whole +split:\n%s\n%s", seed, next.diff, cmp.Diff(d.files, edited))
		}
	}
	return first
}

func TestRandomKustomizationsEqualWholeBuilds(t *testing.T) {
	quiet(t)
	var split, failedAlike, objects, largest int
	reasons := map[Reason]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		switch c := checkSeed(t, seed); {
		case c.Whole != "":
			reasons[c.Whole]++
		case c.failed:
			failedAlike++
		case c.Runs > 1:
			split, objects, largest = split+1, objects+len(c.Objects), largest+c.Largest
		}
	}
	t.Logf("of %d, %d were built in groups (%d objects; %d in their largest groups), and %d failed in groups as they do whole; built whole: %v", *seeds, split, objects, largest, failedAlike, reasons)
	if split < int(*seeds)/2 {
		t.Error("too few were split to show anything")
	}
}

func FuzzSeeds(f *testing.F) {
	quiet(f)
	f.Fuzz(func(t *testing.T, seed uint64) { checkSeed(t, seed) })
}
