package source

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/test/gitserver"
)

func TestLargeFileIsNotHeldInMemory(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{})
	server.Git(t, "config", "core.compression", "1")
	server.Commit(t, gitserver.Files{"big": strings.Repeat("#", document.MaxFileSize+1), "a/version": "1"})
	for _, location := range []string{server.URL, server.Dir} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		checkout := must(must(Open(location, Options{Ref: "main"})).Checkout(t.Context()))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > document.MaxFileSize/2 {
			t.Errorf("%s: %d MiB were allocated", location, used>>20)
		}
		if size := must(os.Stat(filepath.Join(checkout.Dir, "big"))).Size(); size <= document.MaxFileSize {
			t.Errorf("%s: a build would accept the stand-in, of %d bytes", location, size)
		}
		_ = checkout.Close()
	}
}

func TestChainsOfDeltas(t *testing.T) {
	server, files := gitserver.Start(t, gitserver.Options{}), gitserver.Files{}
	lines := make([]string, 200)
	for i := range lines {
		lines[i] = fmt.Sprintf("line %d of a file that is much like the others", i)
	}
	for i := range 60 {
		lines[i*3] = strings.Repeat(fmt.Sprint(i), 30)
		files[fmt.Sprintf("%d/a.yaml", i)] = strings.Join(lines, "\n")
	}
	server.Commit(t, files)
	server.Git(t, "repack", "-adfq")
	checkout := must(must(Open(server.URL, Options{})).Checkout(t.Context()))
	defer checkout.Close()
	if diff := cmp.Diff(files, gitserver.ReadFiles(t, checkout.Dir)); diff != "" {
		t.Errorf("%.2000s", diff)
	}
}

func TestWorkTreeHasTheLimitsOfItsCommit(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{})
	server.Commit(t, gitserver.Files{"a": strings.Repeat("#", 1<<20), "largest": strings.Repeat("#", 2<<20)})
	write(t, filepath.Join(server.Dir, "untracked"), "")
	if err := os.Truncate(filepath.Join(server.Dir, "untracked"), 2*MaxCheckoutSize); err != nil {
		t.Fatal(err)
	}
	must(must(Open(server.Dir, Options{SkipDigest: true})).Checkout(t.Context()))

	// Entries of the index alone are enough, and spare writing a gigabyte.
	add := []string{"update-index", "--add"}
	for i, id := 0, server.Git(t, "rev-parse", "HEAD:a"); i < 1024; i++ {
		add = append(add, "--cacheinfo", fmt.Sprintf("100644,%s,copies/%d", id, i))
	}
	server.Git(t, add...)
	refused(t, t.Context(), server.Dir, Options{SkipDigest: true}, "the largest file is largest, of 2 MiB")
	server.Git(t, "commit", "--message=Copies")
	refused(t, t.Context(), server.URL, Options{}, "1 GiB a checkout")
}
