package source

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/gitserver"
)

func TestEverySourceTakesTheSamePinnedRefs(t *testing.T) {
	isolate(t)
	server := gitserver.Start(t, gitserver.Options{})
	first := server.Commit(t, gitserver.Files{"a/version": "1"})
	second := server.Commit(t, gitserver.Files{"a/version": "2"})
	server.Git(t, "tag", "--annotate", "--message=Two", "v2")
	server.Git(t, "tag", "20240101")
	server.Commit(t, gitserver.Files{"a/version": "3"})
	write(t, filepath.Join(server.Dir, "a/version"), "not committed")
	blob := server.Git(t, "rev-parse", "HEAD:a/version")
	ssh := Options{Credentials: Credentials{KeyFile: server.KeyFile, KnownHostsFile: server.KnownHostsFile}}

	check := func(t *testing.T, pinned Pinned) {
		for ref, want := range map[string]string{
			first: first, first[:7]: first, strings.ToUpper(first[:12]): first, "v2": second, "refs/tags/v2": second, "20240101": second,
		} {
			checkout, err := pinned(t.Context(), ref)
			if err != nil {
				t.Fatal(ref, err)
			}
			version := string(must(os.ReadFile(filepath.Join(checkout.Dir, "a/version"))))
			if err := checkout.Close(); err != nil || checkout.Revision.Commit != want || version != map[string]string{first: "1", second: "2"}[want] {
				t.Errorf("%s gave %q at %s: %v", ref, version, checkout.Revision, err)
			}
		}
		for ref, want := range map[string]error{
			"main": errBranch, "refs/heads/main": errBranch, "v3": ErrNoTag, first[:6]: ErrNoTag,
			"1234567": errNoCommit, strings.Repeat("1", 40): errNoCommit, blob[:8]: errNoCommit,
		} {
			if _, err := pinned(t.Context(), ref); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", ref, err, want)
			}
		}
	}
	for name, s := range map[string]*Source{
		"work tree": must(Open(server.Dir, Options{})), "repository": must(Open("file://"+server.Dir, Options{Ref: "main"})), "HTTP": must(Open(server.URL, Options{})),
	} {
		t.Run(name, func(t *testing.T) { check(t, s.Pinned(time.Minute)) })
	}
	server.Git(t, "config", "uploadpack.allowReachableSHA1InWant", "true")
	server.Git(t, "config", "uploadpack.allowFilter", "true")
	for name, s := range map[string]*Source{"HTTP as on GitHub": must(Open(server.URL, Options{})), "SSH as on GitHub": must(Open(server.SSHURL, ssh))} {
		t.Run(name, func(t *testing.T) { check(t, s.Pinned(time.Minute)) })
	}

	shallow := filepath.Join(t.TempDir(), "shallow")
	server.Git(t, "clone", "--depth=1", server.URL, shallow)
	server.Stop()
	for location, want := range map[string]string{shallow: "fetch-depth: 0", t.TempDir(): "not in a Git repository", server.URL: "refused"} {
		_, err := must(Open(location, Options{})).Pinned(time.Minute)(t.Context(), first)
		if _, final := errors.AsType[RefError](err); err == nil || final || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", location, err, want)
		}
	}
}
