package source

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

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

// Git tidies a repository in the background, after a fetch or by the clock.
func TestGitTidiesDuringARead(t *testing.T) {
	for name, commands := range map[string][]string{
		"gc":            {"gc --quiet"},
		"loose objects": {"repack -dq"},
		"maintenance":   {"maintenance run --quiet --task=loose-objects", "prune-packed"},
		"geometric":     {"repack -dq --geometric=2 --write-midx"},
	} {
		for _, readFirst := range []string{"HEAD", "HEAD~1", "HEAD~2"} {
			t.Run(name+" after "+readFirst, func(t *testing.T) {
				server, files := scattered(t)
				repository := must(openRepository(server.Dir))
				defer repository.close()
				must(repository.find(readFirst))
				for _, command := range commands {
					server.Git(t, strings.Fields(command)...)
				}

				head := server.Git(t, "rev-parse", "HEAD")
				revision, err := repository.find(head[:8])
				if err != nil || revision.Commit != head {
					t.Fatalf("got %v, %v; want %s", revision, err, head)
				}
				checkout, err := extract(t.Context(), repository, revision, ".", nil)
				if err != nil {
					t.Fatal(err)
				}
				defer checkout.Close()
				if diff := cmp.Diff(files, gitserver.ReadFiles(t, checkout.Dir)); diff != "" {
					t.Errorf("%.2000s", diff)
				}
			})
		}
	}
}

func TestStrayFilesAmongPacks(t *testing.T) {
	stray := "pack-" + strings.Repeat("1", 40)
	for name, file := range map[string]string{
		"a pack whose index is to come": stray + ".pack",
		"an index whose pack has gone":  stray + ".idx",
		"what macOS leaves on a drive":  "._" + stray + ".idx",
	} {
		t.Run(name, func(t *testing.T) {
			server := gitserver.Start(t, gitserver.Options{})
			commit := server.Commit(t, gitserver.Files{"a/version": "1"})
			server.Git(t, "gc", "--quiet")
			write(t, filepath.Join(server.Dir, ".git/objects/pack", file), "")
			expect(t, server.Dir, Options{Ref: "main"}, "main@sha1:"+commit, "1")
		})
	}
}

func TestDamagedPackIsNamed(t *testing.T) {
	for _, extension := range []string{".idx", ".pack"} {
		t.Run(extension, func(t *testing.T) {
			server := gitserver.Start(t, gitserver.Options{})
			server.Commit(t, gitserver.Files{"a/version": "1"})
			server.Git(t, "gc", "--quiet")
			file := must(filepath.Glob(filepath.Join(server.Dir, ".git/objects/pack/*"+extension)))[0]
			content := must(os.ReadFile(file))
			if err := os.Remove(file); err != nil {
				t.Fatal(err)
			}
			write(t, file, string(content[:len(content)-30]))
			refused(t, t.Context(), server.Dir, Options{Ref: "main"}, strings.TrimSuffix(filepath.Base(file), extension))
		})
	}
}
