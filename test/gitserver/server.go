// Package gitserver serves one real Git repository to tests, over HTTP and SSH.
// It can ask for a token, stop, start again on the same ports, and hang.
package gitserver

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gliderlabs/ssh"

	"github.com/exclave-dev/exclave/test/must"
)

const repoPath = "/fleet.git"

// Options are all optional.
type Options struct {
	// Token is required over HTTP, as a bearer token or as any user's password.
	Token string
	// NeedsMultiAck refuses a fetch over HTTP that does not ask for multi_ack, as Azure DevOps does.
	NeedsMultiAck bool
	// Host is the address to listen at: 127.0.0.1 by default.
	Host string
	// Listen replaces net.Listen, to serve in another network namespace.
	Listen func(network, address string) (net.Listener, error)
}

// Server is a repository and its two listeners.
type Server struct {
	// URL and SSHURL locate the repository. Neither holds a credential.
	URL, SSHURL string
	// Dir is the repository's work tree.
	Dir string
	// KeyFile is the private key that SSH accepts, and KnownHostsFile names the server's.
	KeyFile, KnownHostsFile string

	git, root         string
	needsMultiAck     bool
	listen            func(network, address string) (net.Listener, error)
	httpAddr, sshAddr string
	keys              keys
	listings, fetches atomic.Int64
	serving           sync.WaitGroup
	http              *http.Server
	ssh               *ssh.Server

	mu    sync.Mutex
	token string
	hung  chan struct{} // closed to resume; nil when not hung
}

// Start serves an empty repository, on the branch main, until the test ends.
func Start(t testing.TB, opts Options) *Server {
	t.Helper()
	git, err := exec.LookPath("git")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("this test needs git on PATH")
	}
	must.Succeed(t, err)
	root, anyPort := t.TempDir(), net.JoinHostPort(cmp.Or(opts.Host, "127.0.0.1"), "0")
	s := &Server{
		Dir: filepath.Join(root, "work"), git: git, root: root, needsMultiAck: opts.NeedsMultiAck,
		token: opts.Token, listen: opts.Listen, httpAddr: anyPort, sshAddr: anyPort, keys: newKeys(t),
	}
	if s.listen == nil {
		s.listen = net.Listen
	}
	must.Succeed(t, os.Mkdir(s.Dir, 0o755))
	s.Git(t, "init", "--initial-branch", "main")
	s.Git(t, "config", "gc.auto", "0")
	must.Succeed(t, os.Symlink(filepath.Join(s.Dir, ".git"), root+repoPath))

	s.Restart(t)
	t.Cleanup(s.Stop)
	s.URL, s.SSHURL = "http://"+s.httpAddr+repoPath, "ssh://git@"+s.sshAddr+repoPath
	s.writeClientFiles(t)
	return s
}

// Stop closes every connection, and refuses new ones until Restart.
func (s *Server) Stop() {
	if s.http == nil {
		return
	}
	_ = s.http.Close()
	s.serving.Wait()
	_ = s.ssh.Close()
	s.http, s.ssh = nil, nil
}

// Restart serves again on the same ports.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop()
	httpListener, err := s.listen("tcp", s.httpAddr)
	must.Succeed(t, err)
	sshListener, err := s.listen("tcp", s.sshAddr)
	must.Succeed(t, err)
	s.httpAddr, s.sshAddr = httpListener.Addr().String(), sshListener.Addr().String()
	httpServer, sshServer := &http.Server{Handler: http.HandlerFunc(s.serveHTTP)}, s.newSSHServer()
	s.http, s.ssh = httpServer, sshServer
	s.serving.Go(func() { _ = sshServer.Serve(sshListener) })
	s.serving.Go(func() {
		_ = httpServer.Serve(httpListener)
		// The SSH server's own Close misses a listener that it has not begun to serve.
		_ = sshListener.Close()
	})
}

// Hang accepts connections and answers no request until Resume.
func (s *Server) Hang() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hung == nil {
		s.hung = make(chan struct{})
	}
}

// Resume undoes Hang.
func (s *Server) Resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hung != nil {
		close(s.hung)
		s.hung = nil
	}
}

// SetToken changes the token that HTTP requires; empty requires none.
func (s *Server) SetToken(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.token = token
}

// Listings counts the ref listings served over HTTP. Each fetch begins with one.
func (s *Server) Listings() int { return int(s.listings.Load()) }

// Fetches counts the upload-pack requests served over HTTP.
func (s *Server) Fetches() int { return int(s.fetches.Load()) }

// admit waits out a hang, and tells whether the client is still there.
func (s *Server) admit(ctx context.Context) bool {
	s.mu.Lock()
	hung := s.hung
	s.mu.Unlock()
	if hung != nil {
		select {
		case <-hung:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func (s *Server) authorized(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, password, _ := r.BasicAuth()
	return s.token == "" || password == s.token || r.Header.Get("Authorization") == "Bearer "+s.token
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.admit(r.Context()) {
		return
	}
	if !s.authorized(r) {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "wrong or missing token", http.StatusUnauthorized)
		return
	}
	if strings.HasSuffix(r.URL.Path, "/info/refs") {
		s.listings.Add(1)
	} else {
		s.fetches.Add(1)
		if s.needsMultiAck && !asksForMultiAck(r) {
			http.Error(w, "clients must support multi-ack", http.StatusBadRequest)
			return
		}
	}
	backend := cgi.Handler{
		Path: s.git, Args: []string{"http-backend"}, Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: append(gitEnv(), "GIT_PROJECT_ROOT="+s.root, "GIT_HTTP_EXPORT_ALL=1"),
	}
	backend.ServeHTTP(w, r)
}

func asksForMultiAck(r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte(" multi_ack"))
}
