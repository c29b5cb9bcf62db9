package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
)

func TestKindsOfClone(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{})
	first := server.Commit(t, gitserver.Files{"a/version": "1", "b/other": "1"})
	server.Git(t, "repack", "-adq")
	second := server.Commit(t, gitserver.Files{"a/version": "2"})
	cloneOf := func(from string, flags ...string) string {
		dir := t.TempDir()
		server.Git(t, append([]string{"clone", from, dir}, flags...)...)
		return dir
	}
	shared, sparse := cloneOf(server.Dir, "--shared"), cloneOf(server.Dir, "--sparse")
	server.Git(t, "-C", sparse, "sparse-checkout", "set", "--sparse-index", "b")
	relative := cloneOf(server.Dir, "--shared")
	write(t, filepath.Join(relative, ".git/objects/info/alternates"),
		must(filepath.Rel(filepath.Join(relative, ".git/objects"), filepath.Join(server.Dir, ".git/objects"))))
	for name, dir := range map[string]string{
		"shared": shared, "shared twice": cloneOf(shared, "--shared"), "relative": relative, "sparse": sparse, "bare": cloneOf(server.Dir, "--bare"),
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, dir, Options{Ref: "main"}, "main@sha1:"+second, "2")
			expect(t, dir, Options{Ref: "HEAD~1"}, "sha1:"+first, "1")
			expect(t, dir, Options{Ref: first[:7]}, "sha1:"+first, "1")
		})
	}
}

func TestNamesOfRefs(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{})
	first := server.Commit(t, gitserver.Files{"a/version": "1"})
	second := server.Commit(t, gitserver.Files{"a/version": "2"})
	for _, tag := range []string{"fleet@1.2.0", "@shop/fleet@1.2.0", "v1.2.0+build", "config", first[:6]} {
		server.Tag(t, tag)
		expect(t, server.Dir, Options{Ref: tag}, tag+"@sha1:"+second, "2")
		expect(t, server.URL, Options{Ref: tag}, tag+"@sha1:"+second, "2")
		expect(t, server.Dir, Options{Ref: tag + "~1"}, "sha1:"+first, "1")
	}
	expect(t, server.Dir, Options{Ref: "@^"}, "sha1:"+first, "1")
	refused(t, t.Context(), server.Dir, Options{Ref: "main@{1}"}, "git rev-parse 'main@{1}'")
}

func TestSHA256(t *testing.T) {
	isolate(t)
	server := gitserver.Start(t, gitserver.Options{})
	if err := os.RemoveAll(filepath.Join(server.Dir, ".git")); err != nil {
		t.Fatal(err)
	}
	server.Git(t, "init", "--initial-branch=main", "--object-format=sha256")
	server.Commit(t, gitserver.Files{"a/version": "1"})
	for _, location := range []string{server.Dir, server.URL, server.SSHURL} {
		opts := Options{Ref: "main", Credentials: Credentials{KeyFile: server.KeyFile, KnownHostsFile: server.KnownHostsFile}}
		refused(t, t.Context(), location, opts, "SHA-256")
	}
	must(must(Open(server.Dir, Options{})).Checkout(t.Context()))

	command := strings.Split(errSHA256.Error(), "`")[1]
	server.Git(t, "-c", "alias.advice=!"+command, "advice")
	copied := filepath.Join(server.Dir, "../copy.git")
	expect(t, copied, Options{Ref: "main"}, "main@sha1:"+server.Git(t, "-C", copied, "rev-parse", "main"), "1")
}

func TestServerThatNeedsMultiAck(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{NeedsMultiAck: true})
	from := must(Open(server.URL, Options{Incremental: true}))
	for _, version := range []string{"1", "2", "3"} {
		server.Commit(t, gitserver.Files{"version": version})
		checkout := must(from.Checkout(t.Context()))
		if got := gitserver.ReadFiles(t, checkout.Dir)["version"]; got != version {
			t.Errorf("got version %q, want %q", got, version)
		}
		_ = checkout.Close()
	}
	if server.Fetches() != 3 {
		t.Errorf("%d fetches, want one for each commit", server.Fetches())
	}
}
