package source

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/gitserver"
)

func TestFolderRevisionFollowsContent(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "a/version")
	write(t, file, "1")
	s := must(Open(dir, Options{}))
	first := must(s.Resolve(t.Context()))
	expect(t, dir, Options{}, "sha256:"+first.Digest, "1")

	write(t, filepath.Join(dir, ".git/index"), "noise")
	if err := os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatalf("closing the checkout removed the folder: %v", err)
	}
	if must(s.Resolve(t.Context())) != first {
		t.Error("the revision changed, and no file did")
	}
	write(t, file, "2")
	if must(s.Resolve(t.Context())) == first {
		t.Error("a file changed, and the revision did not")
	}
}

func TestLocalRepository(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{})
	first := server.Commit(t, gitserver.Files{"a/version": "1"})
	second := server.Commit(t, gitserver.Files{"a/version": "2", "sub folder/a/version": "sub"})
	write(t, filepath.Join(server.Dir, "a/version"), "not committed")
	expect(t, server.Dir, Options{Ref: "HEAD~1"}, "sha1:"+first, "1")
	expect(t, server.Dir, Options{Ref: first[:9]}, "sha1:"+first, "1")

	sub := filepath.Join(server.Dir, "sub folder")
	expect(t, sub, Options{Ref: "main"}, "main@sha1:"+second, "sub")
	if _, err := must(Open(sub, Options{Ref: first})).Checkout(t.Context()); !errors.Is(err, ErrNoFolder) {
		t.Errorf("error = %v, want ErrNoFolder", err)
	}

	worktree, shallow := filepath.Join(t.TempDir(), "worktree"), filepath.Join(t.TempDir(), "shallow")
	server.Git(t, "worktree", "add", "-b", "old", worktree, first)
	expect(t, worktree, Options{Ref: "HEAD"}, "old@sha1:"+first, "1")
	server.Git(t, "clone", "--depth=1", server.URL, shallow)
	refused(t, t.Context(), shallow, Options{Ref: "origin/old"}, "git fetch --depth=1 origin old:refs/remotes/origin/old")
	refused(t, t.Context(), shallow, Options{Ref: "HEAD~1"}, "shallow")
	server.Git(t, "-C", shallow, "fetch", "--depth=1", "origin", "old:refs/remotes/origin/old")
	expect(t, shallow, Options{Ref: "old"}, "origin/old@sha1:"+first, "1")
}

func TestLimits(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{})
	// Each level names the one below ten times.
	server.Commit(t, gitserver.Files{"empty": "", "full": strings.Repeat("#", 1<<20)})
	for file, limit := range map[string]string{"empty": "1,000,000 files", "full": "1 GiB a checkout"} {
		entry := "100644 blob " + server.Git(t, "rev-parse", "HEAD:"+file)
		for range 9 {
			var listing strings.Builder
			for i := range 10 {
				fmt.Fprintf(&listing, "%s\t%d\n", entry, i)
			}
			entry = "040000 tree " + makeTree(t, server, listing.String())
		}
		server.Git(t, "branch", file, server.Git(t, "commit-tree", "-m", "repeats", strings.Fields(entry)[2]))
		refused(t, t.Context(), server.URL, Options{Ref: file}, limit)
	}
}

func TestTreeCannotWriteOutside(t *testing.T) {
	server, outside := gitserver.Start(t, gitserver.Options{}), t.TempDir()
	server.Commit(t, gitserver.Files{"target": outside, "dir/file": "x"})
	link, dir := server.Git(t, "rev-parse", "HEAD:target"), server.Git(t, "rev-parse", "HEAD:dir")
	for branch, listing := range map[string]string{
		"twice":  "120000 blob " + link + "\ta\n040000 tree " + dir + "\ta\n",
		"parent": "040000 tree " + dir + "\t..\n",
	} {
		server.Git(t, "branch", branch, server.Git(t, "commit-tree", "-m", "odd", makeTree(t, server, listing)))
		refused(t, t.Context(), server.Dir, Options{Ref: branch}, "")
	}
	if written := must(os.ReadDir(outside)); len(written) > 0 {
		t.Errorf("wrote %v outside the checkout", written)
	}
}

func makeTree(t *testing.T, server *gitserver.Server, listing string) string {
	mktree := exec.CommandContext(t.Context(), "git", "-C", server.Dir, "mktree")
	mktree.Stdin = strings.NewReader(listing)
	return strings.TrimSpace(string(must(mktree.Output())))
}
