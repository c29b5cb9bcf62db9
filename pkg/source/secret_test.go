package source_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/test/gitserver"
)

func TestSecretIsEnoughAndNoMore(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	git := gitserver.Start(t, gitserver.Options{Token: "sesame"})
	commit := git.Commit(t, nil)
	own, err := os.ReadFile(git.KnownHostsFile)
	check(err)
	_, key, _ := strings.Cut(string(own), " ")
	personal := filepath.Join(t.TempDir(), "known_hosts")
	check(os.WriteFile(personal, append(own, "private.example.com "+key...), 0o600))

	for _, location := range []string{strings.Replace(git.URL, "://", "://me:sesame@", 1), git.SSHURL} {
		t.Setenv("SSH_KNOWN_HOSTS", personal)
		from, err := source.Open(location, source.Options{Credentials: source.Credentials{KeyFile: git.KeyFile}})
		check(err)
		data, err := from.Secret()
		check(err)
		if strings.Contains(string(data["known_hosts"]), "private") || (data["identity"] != nil) != (location == git.SSHURL) {
			t.Errorf("the Secret for %s holds more than it needs", from)
		}

		mounted := t.TempDir()
		for name, content := range data {
			check(os.WriteFile(filepath.Join(mounted, name), content, 0o600))
		}
		t.Setenv("SSH_KNOWN_HOSTS", filepath.Join(mounted, "none"))
		inPod, err := source.Open(from.String(), source.Options{Credentials: source.Credentials{Dir: mounted}})
		check(err)
		if revision, err := inPod.Resolve(t.Context()); revision.Commit != commit {
			t.Errorf("%s with only its Secret: %v", from, err)
		}
	}
}
