package gitserver_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/must"
)

func head(ctx context.Context, url string, auth transport.AuthMethod) (string, error) {
	repo, err := git.CloneContext(ctx, memory.NewStorage(), nil, &git.CloneOptions{URL: url, Auth: auth, Depth: 1})
	if err != nil {
		return "", err
	}
	ref, err := repo.Head()
	if err != nil {
		return "", err
	}
	return ref.Hash().String(), nil
}

func TestServer(t *testing.T) {
	s := gitserver.Start(t, gitserver.Options{Token: "sesame"})
	token := &http.BasicAuth{Username: "git", Password: "sesame"}
	key, err := ssh.NewPublicKeysFromFile("git", s.KeyFile, "")
	must.Succeed(t, err)
	key.HostKeyCallback, err = ssh.NewKnownHostsCallback(s.KnownHostsFile)
	if err != nil {
		t.Fatal(err)
	}
	serves := func(want string) {
		t.Helper()
		for url, auth := range map[string]transport.AuthMethod{s.URL: token, s.SSHURL: key} {
			if got, err := head(t.Context(), url, auth); got != want {
				t.Fatalf("%s serves %q (%v), want %s", url, got, err, want)
			}
		}
	}

	first := s.Commit(t, gitserver.Files{"a/b.yaml": "1"})
	serves(first)
	if _, err := head(t.Context(), s.URL, nil); !errors.Is(err, transport.ErrAuthenticationRequired) {
		t.Errorf("with no token: %v", err)
	}

	replaced := s.ForcePush(t, gitserver.Files{"c.yaml": "2"}, "a")
	if history, files := s.Git(t, "rev-list", "HEAD"), s.Git(t, "ls-files"); history != replaced || files != "c.yaml" {
		t.Errorf("after a force-push the history is %q and the files are %q", history, files)
	}

	s.Stop()
	if _, err := head(t.Context(), s.URL, token); err == nil {
		t.Error("a stopped server answered")
	}
	s.Restart(t)
	serves(replaced)

	s.Hang()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := head(ctx, s.URL, token); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("from a hung server: %v", err)
	}
	s.Resume()
	serves(replaced)
}
