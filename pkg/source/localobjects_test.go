package source

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/test/gitserver"
)

// scattered makes a repository whose files lie in two packs and loose, and returns them.
func scattered(t *testing.T) (*gitserver.Server, gitserver.Files) {
	t.Helper()
	server, files := gitserver.Start(t, gitserver.Options{}), gitserver.Files{}
	random := rand.New(rand.NewPCG(1, 2))
	for _, folder := range []string{"a", "b", "loose"} {
		large := make([]byte, 64<<10)
		for i := range large {
			large[i] = 'a' + byte(random.IntN(26))
		}
		files[folder+"/small"], files[folder+"/large"] = folder, string(large)
		server.Commit(t, files)
		if folder != "loose" {
			server.Git(t, "repack", "-dq")
		}
	}
	return server, files
}

func wantFiles(t *testing.T, repository *repository, commit string, want gitserver.Files) {
	t.Helper()
	checkout, err := extract(t.Context(), repository, Revision{Commit: commit}, ".", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer checkout.Close()
	if diff := cmp.Diff(want, gitserver.ReadFiles(t, checkout.Dir)); diff != "" {
		t.Errorf("%.2000s", diff)
	}
}

// Git tidies a repository in the background, after a fetch or by the clock.
func TestGitTidiesDuringARead(t *testing.T) {
	for name, commands := range map[string][]string{
		"gc":            {"gc --quiet"},
		"loose objects": {"repack -dq"},
		"maintenance":   {"maintenance run --quiet --task=loose-objects", "prune-packed"},
		"geometric":     {"repack -dq --geometric=2 --write-midx"},
	} {
		// HEAD is loose, so no pack is listed yet. After HEAD~1 both are, and one is open.
		for _, readFirst := range []string{"HEAD", "HEAD~1"} {
			t.Run(name+" after "+readFirst, func(t *testing.T) {
				server, files := scattered(t)
				head, longAgo := server.Git(t, "rev-parse", "HEAD"), time.Now().Add(-time.Hour)
				if err := os.Chtimes(packsOf(server), longAgo, longAgo); err != nil {
					t.Fatal(err)
				}
				byID, byPrefix := must(openRepository(server.Dir)), must(openRepository(server.Dir))
				defer byID.close()
				defer byPrefix.close()
				must(byID.find(readFirst))
				must(byPrefix.find(readFirst))
				for _, command := range commands {
					server.Git(t, strings.Fields(command)...)
				}
				wantFiles(t, byID, head, files)
				if revision, err := byPrefix.find(head[:8]); err != nil || revision.Commit != head {
					t.Errorf("got %v, %v; want %s", revision, err, head)
				}
			})
		}
	}
}

func TestPacksChangeWithinATickOfTheClock(t *testing.T) {
	server, files := scattered(t)
	// A time to come is as recent as any, however slowly the test runs.
	tick := time.Now().Add(time.Hour)
	stopClock := func() {
		if err := os.Chtimes(packsOf(server), tick, tick); err != nil {
			t.Fatal(err)
		}
	}
	stopClock()
	repository := must(openRepository(server.Dir))
	defer repository.close()
	must(repository.find("HEAD~1"))
	server.Git(t, "gc", "--quiet")
	stopClock()
	wantFiles(t, repository, server.Git(t, "rev-parse", "HEAD"), files)
}

func TestMorePacksThanAreKeptOpen(t *testing.T) {
	server, files, head := gitserver.Start(t, gitserver.Options{}), gitserver.Files{}, ""
	for i := range maxOpenPacks + 2 {
		files[strconv.Itoa(i)] = strconv.Itoa(i)
		head = server.Commit(t, files)
		server.Git(t, "repack", "-dq")
	}
	repository := must(openRepository(server.Dir))
	defer repository.close()
	wantFiles(t, repository, head, files)
	if folder := repository.storage.objects.folders[0]; len(folder.packs) <= maxOpenPacks || len(folder.open) > maxOpenPacks {
		t.Errorf("%d of %d packs are open", len(folder.open), len(folder.packs))
	}
}

func TestStrayFilesAmongPacks(t *testing.T) {
	stray := "pack-" + strings.Repeat("1", 40)
	for name, c := range map[string]struct {
		file      string
		isDamaged bool
	}{
		"a pack whose index is to come": {file: stray + ".pack"},
		"what macOS leaves on a drive":  {file: "._" + stray + ".idx"},
		"another pack's damaged index":  {file: stray + ".idx", isDamaged: true},
	} {
		t.Run(name, func(t *testing.T) {
			server := gitserver.Start(t, gitserver.Options{})
			commit := server.Commit(t, gitserver.Files{"a/version": "1"})
			server.Git(t, "gc", "--quiet")
			write(t, filepath.Join(packsOf(server), c.file), "")
			expect(t, server.Dir, Options{Ref: "main"}, "main@sha1:"+commit, "1")
			want := "there is no branch, tag or commit"
			if c.isDamaged {
				want = c.file + " is damaged"
			}
			refused(t, t.Context(), server.Dir, Options{Ref: strings.Repeat("2", 40)}, want)
		})
	}
}

func TestIndexWhosePackHasGone(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{})
	server.Commit(t, gitserver.Files{"a/version": "1"})
	server.Git(t, "gc", "--quiet")
	if err := os.Remove(must(filepath.Glob(filepath.Join(packsOf(server), "*.pack")))[0]); err != nil {
		t.Fatal(err)
	}
	refused(t, t.Context(), server.Dir, Options{Ref: "main"}, "there is no branch, tag or commit")
}

func TestDamagedFileIsNamed(t *testing.T) {
	cut := func(content string) string { return content[:len(content)-30] }
	alter := func(content string) string { return strings.Replace(content, "as it was", "as it is!", 1) }
	for name, c := range map[string]struct {
		// The file is a pack's, by its extension, or else a loose object's.
		extension, object string
		damage            func(string) string
	}{
		"a short index":   {extension: ".idx", damage: cut},
		"a short pack":    {extension: ".pack", damage: cut},
		"an altered pack": {extension: ".pack", damage: alter},
		"an empty commit": {object: "HEAD", damage: func(string) string { return "" }},
		"an altered file": {object: "HEAD:a/version", damage: alter},
	} {
		t.Run(name, func(t *testing.T) {
			server := gitserver.Start(t, gitserver.Options{})
			server.Git(t, "config", "core.compression", "0")
			commit := server.Commit(t, gitserver.Files{"a/version": "as it was"})
			var file string
			if c.extension != "" {
				server.Git(t, "gc", "--quiet")
				file = must(filepath.Glob(filepath.Join(packsOf(server), "*"+c.extension)))[0]
			} else {
				id := server.Git(t, "rev-parse", c.object)
				file = filepath.Join(server.Dir, ".git", "objects", id[:2], id[2:])
			}
			content := must(os.ReadFile(file))
			if err := os.Remove(file); err != nil {
				t.Fatal(err)
			}
			write(t, file, c.damage(string(content)))
			want := filepath.Base(file) + " is damaged"
			for _, ref := range []string{"main", commit[:8]} {
				refused(t, t.Context(), server.Dir, Options{Ref: ref}, want)
			}
			if _, err := (&local{dir: server.Dir}).pinned(t.Context(), commit); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("pinned: got %v, want %q", err, want)
			}
		})
	}
}

func packsOf(server *gitserver.Server) string {
	return filepath.Join(server.Dir, ".git", "objects", "pack")
}
