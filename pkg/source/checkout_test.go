package source

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/test/gitserver"
)

// randomCommits makes trees from few names and contents, so that one name is a file, a link, a folder and a submodule in turn.
type randomCommits struct {
	overlay
	*rand.Rand
	// outside is where the links point.
	outside string
}

func (c randomCommits) store(o object.Object) plumbing.Hash {
	encoded := c.NewEncodedObject()
	if err := o.Encode(encoded); err != nil {
		panic(err)
	}
	return must(c.SetEncodedObject(encoded))
}

func (c randomCommits) blob(text string) plumbing.Hash {
	var blob plumbing.MemoryObject
	blob.SetType(plumbing.BlobObject)
	must(blob.Write([]byte(text)))
	return must(c.SetEncodedObject(&blob))
}

func (c randomCommits) tree(depth int) plumbing.Hash {
	var t object.Tree
	for _, name := range []string{"a", "b", "c"} {
		entry := object.TreeEntry{Name: name, Mode: filemode.Regular, Hash: c.blob(fmt.Sprint(c.IntN(2)))}
		switch kind := c.IntN(8); {
		case kind == 0:
			continue
		case kind == 1:
			entry.Mode, entry.Hash = filemode.Symlink, c.blob(c.outside)
		case kind == 2:
			entry.Mode = filemode.Submodule
		case kind < 6 && depth > 0:
			entry.Mode, entry.Hash = filemode.Dir, c.tree(depth-1)
		}
		t.Entries = append(t.Entries, entry)
	}
	return c.store(&t)
}

// contentsOf follows no link.
func contentsOf(t *testing.T, dir string) map[string]string {
	contents := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			contents[name] = entry.Type().String()
		}
		if err == nil && entry.Type().IsRegular() {
			contents[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return contents
}

func TestAFolderThatIsUsedAgainEqualsANewOne(t *testing.T) {
	temporary, outside := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	commits := randomCommits{overlay{Storage: memory.NewStorage()}, rand.New(rand.NewPCG(1, 0)), outside}
	var last *Checkout
	folders := map[string]bool{}
	for i := range 200 {
		revision := Revision{Commit: commits.store(&object.Commit{TreeHash: commits.tree(2)}).String()}
		fresh := must(extract(t.Context(), commits, revision, ".", nil))
		var before map[string]string
		if last != nil {
			before = contentsOf(t, last.Dir)
		}
		next := must(extract(t.Context(), commits, revision, ".", last))
		if diff := cmp.Diff(contentsOf(t, fresh.Dir), contentsOf(t, next.Dir)); diff != "" {
			t.Fatalf("commit %d: %s", i, diff)
		}
		if last != nil {
			if diff := cmp.Diff(before, contentsOf(t, last.Dir)); diff != "" {
				t.Fatalf("commit %d changed the checkout in use: %s", i, diff)
			}
			_ = last.Close()
			if commits.IntN(3) == 0 {
				_ = os.RemoveAll(filepath.Join(last.Dir, "a")) // as a cleaner of temporary files would
			}
		}
		_ = fresh.Close()
		last, folders[next.Dir] = next, true
	}
	_ = last.Close()
	if left := append(must(os.ReadDir(temporary)), must(os.ReadDir(outside))...); len(left) > 0 || len(folders) != 2 {
		t.Errorf("%d folders were used, and these are left: %v", len(folders), left)
	}
}

func TestAPollIsOneListing(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{})
	from := must(Open(server.URL, Options{Incremental: true}))
	for i, step := range []struct {
		wanted  bool
		fetches int
	}{{false, 0}, {true, 1}, {false, 1}, {true, 2}} {
		commit := server.Commit(t, gitserver.Files{"file": fmt.Sprint(i)})
		checkout := must(from.CheckoutIf(t.Context(), func(listed Revision) bool { return listed.Commit == commit && step.wanted }))
		if checkout != nil {
			t.Cleanup(func() { _ = checkout.Close() })
		}
		if (checkout != nil) != step.wanted || server.Listings() != i+1 || server.Fetches() != step.fetches {
			t.Errorf("poll %d gave %v, after %d listings and %d fetches", i, checkout, server.Listings(), server.Fetches())
		}
	}
}
