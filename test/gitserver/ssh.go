package gitserver

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gliderlabs/ssh"
	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/exclave-dev/exclave/test/must"
)

type keys struct {
	host, client gossh.Signer
	clientPEM    []byte
}

func newKeys(t testing.TB) keys {
	t.Helper()
	generate := func() (gossh.Signer, []byte) {
		_, private, err := ed25519.GenerateKey(nil)
		must.Succeed(t, err)
		signer, err := gossh.NewSignerFromKey(private)
		must.Succeed(t, err)
		block, err := gossh.MarshalPrivateKey(private, "")
		must.Succeed(t, err)
		return signer, pem.EncodeToMemory(block)
	}
	var k keys
	k.host, _ = generate()
	k.client, k.clientPEM = generate()
	return k
}

func (s *Server) writeClientFiles(t testing.TB) {
	t.Helper()
	s.KeyFile, s.KnownHostsFile = filepath.Join(s.root, "identity"), filepath.Join(s.root, "known_hosts")
	must.Succeed(t, os.WriteFile(s.KeyFile, s.keys.clientPEM, 0o600))
	line := knownhosts.Line([]string{s.sshAddr}, s.keys.host.PublicKey())
	must.Succeed(t, os.WriteFile(s.KnownHostsFile, []byte(line+"\n"), 0o600))
}

func (s *Server) newSSHServer() *ssh.Server {
	return &ssh.Server{
		HostSigners: []ssh.Signer{s.keys.host},
		PublicKeyHandler: func(_ ssh.Context, key ssh.PublicKey) bool {
			return ssh.KeysEqual(key, s.keys.client.PublicKey())
		},
		Handler: func(session ssh.Session) {
			if !s.admit(session.Context()) {
				return
			}
			if err := s.uploadPack(session); err != nil {
				_, _ = fmt.Fprintln(session.Stderr(), err)
				_ = session.Exit(1)
			}
		},
	}
}

func (s *Server) uploadPack(session ssh.Session) error {
	if !slices.Equal(session.Command(), []string{"git-upload-pack", repoPath}) {
		return fmt.Errorf("repository not found: %s", session.RawCommand())
	}
	cmd := exec.CommandContext(session.Context(), s.git, "upload-pack", s.Dir)
	cmd.Env, cmd.Stdout, cmd.Stderr = gitEnv(), session, session.Stderr()
	// With the session as Stdin, Run would wait for a client that waits for the exit status.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, session) // ends with the session
		_ = stdin.Close()
	}()
	return cmd.Run()
}
