package source

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/test/gitserver"
)

func TestIncrementalCheckouts(t *testing.T) {
	long := strings.Repeat("a line that a delta can copy\n", 200)
	for _, protocol := range []string{"http", "ssh"} {
		t.Run(protocol, func(t *testing.T) {
			server := gitserver.Start(t, gitserver.Options{})
			from, err := Open(map[string]string{"http": server.URL, "ssh": server.SSHURL}[protocol],
				Options{Incremental: true, Credentials: Credentials{KeyFile: server.KeyFile, KnownHostsFile: server.KnownHostsFile}})
			if err != nil {
				t.Fatal(err)
			}
			want := gitserver.Files{}
			check := func(push func(testing.TB, gitserver.Files, ...string) string, files gitserver.Files, wantWhole bool) {
				t.Helper()
				commit := push(t, files)
				maps.Copy(want, files)
				asked := 0
				checkout, err := from.CheckoutIf(t.Context(), func(Revision) bool { asked++; return true })
				if err != nil || asked != 1 {
					t.Fatal(err, asked)
				}
				defer checkout.Close()
				if diff := cmp.Diff(want, gitserver.ReadFiles(t, checkout.Dir)); diff != "" {
					t.Errorf("%.2000s", diff)
				}
				if whole := from.origin.(*remote).basis.commit.String() == commit; whole != wantWhole {
					t.Errorf("fetched whole: %t", whole)
				}
			}
			// This file alone is past the limit, so a fetch that stays under it has left the file out.
			large := strings.Repeat("x", maxChanges+1)
			check(server.Commit, gitserver.Files{"large": large, "a/one": long, "b/two": "2"}, true)
			check(server.Commit, gitserver.Files{"a/one": long + "more"}, false)
			check(server.Commit, gitserver.Files{"b/two": "first"}, false)
			check(server.ForcePush, gitserver.Files{"b/two": "forced"}, false)
			check(server.Commit, gitserver.Files{"large": large + "x"}, true)
			check(server.Commit, gitserver.Files{"c": "3"}, false)
		})
	}
}

func TestUnchangedFilesAreShared(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{})
	from, err := Open(server.URL, Options{Incremental: true})
	if err != nil {
		t.Fatal(err)
	}
	checkOut := func(files gitserver.Files, remove ...string) (*Checkout, os.FileInfo) {
		server.Commit(t, files, remove...)
		checkout, err := from.Checkout(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = checkout.Close() })
		same, _ := os.Stat(filepath.Join(checkout.Dir, "a/same"))
		return checkout, same
	}
	old := gitserver.Files{"a/same": "1", "a/changed": "2", "a/lost": "3", "file": "4"}
	first, before := checkOut(old)
	// Something has cleaned the temporary folder.
	if err := os.Remove(filepath.Join(first.Dir, "a/lost")); err != nil {
		t.Fatal(err)
	}
	second, after := checkOut(gitserver.Files{"a/changed": "new", "file/folder": "4"}, "file")
	if !os.SameFile(before, after) {
		t.Error("an unchanged file was written again")
	}
	delete(old, "a/lost")
	want := gitserver.Files{"a/same": "1", "a/changed": "new", "a/lost": "3", "file/folder": "4"}
	if diff := cmp.Diff(old, gitserver.ReadFiles(t, first.Dir)) + cmp.Diff(want, gitserver.ReadFiles(t, second.Dir)); diff != "" {
		t.Error(diff)
	}
}
