package source

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/exclave-dev/exclave/test/gitserver"
)

const token = "marker-t0ken"

// isolate keeps the developer's own credentials out of a test.
func isolate(t *testing.T) {
	for _, name := range []string{envUsername, envPassword, envToken, "SSH_AUTH_SOCK"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", t.TempDir())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, name, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// expect checks a checkout's revision, and its file a/version.
func expect(t *testing.T, location string, opts Options, revision, version string) {
	t.Helper()
	s := must(Open(location, opts))
	checkout, err := s.Checkout(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got := string(must(os.ReadFile(filepath.Join(checkout.Dir, "a/version")))); got != version || checkout.Revision.String() != revision {
		t.Errorf("ref %q gave %q at %s, want %q at %s", opts.Ref, got, checkout.Revision, version, revision)
	}
	if resolved, err := s.Resolve(t.Context()); err != nil || resolved != checkout.Revision {
		t.Errorf("Resolve = %s, %v; Checkout gave %s", resolved, err, checkout.Revision)
	}
	if err := checkout.Close(); err != nil {
		t.Error(err)
	}
}

func refused(t *testing.T, ctx context.Context, location string, opts Options, want string) {
	t.Helper()
	s, err := Open(location, opts)
	if err == nil {
		_, err = s.Checkout(ctx)
	}
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
		t.Errorf("error = %v, want %q and no secret", err, want)
	}
}

func TestRefs(t *testing.T) {
	for _, protocol := range []string{"http", "ssh", "file"} {
		t.Run(protocol, func(t *testing.T) {
			isolate(t)
			server, scratch := gitserver.Start(t, gitserver.Options{}), t.TempDir()
			t.Setenv("TMPDIR", scratch)
			location := map[string]string{"http": server.URL, "ssh": server.SSHURL, "file": "file://" + server.Dir}[protocol]
			at := func(ref string) Options {
				return Options{Ref: ref, Credentials: Credentials{KeyFile: server.KeyFile, KnownHostsFile: server.KnownHostsFile}}
			}
			refused(t, t.Context(), location, at(""), "no commits")

			first := server.Commit(t, gitserver.Files{"a/version": "1"})
			server.Tag(t, "v1")
			second := server.Commit(t, gitserver.Files{"a/version": "2"})
			third := server.Commit(t, gitserver.Files{"a/version": "3"})
			server.Git(t, "branch", "team/next", first)
			expect(t, location, at(""), "main@sha1:"+third, "3")
			expect(t, location, at("team/next"), "team/next@sha1:"+first, "1")
			expect(t, location, at("refs/heads/main"), "main@sha1:"+third, "3")
			expect(t, location, at("v1"), "v1@sha1:"+first, "1")
			expect(t, location, at(second), "sha1:"+second, "2")
			expect(t, location, at(third), "sha1:"+third, "3")
			refused(t, t.Context(), location, at("mian"), `"mian"`)
			refused(t, t.Context(), location, at(strings.Repeat("1", 40)), "1111")

			forced := server.ForcePush(t, gitserver.Files{"a/version": "4"})
			expect(t, location, at("main"), "main@sha1:"+forced, "4")
			if left := must(filepath.Glob(filepath.Join(scratch, "exclave-*"))); left != nil {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestResolveFetchesNothing(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{})
	server.Commit(t, gitserver.Files{"a": "1"})
	must(must(Open(server.URL, Options{})).Resolve(t.Context()))
	if server.Listings() != 1 || server.Fetches() != 0 {
		t.Errorf("%d listings and %d fetches, want 1 and 0", server.Listings(), server.Fetches())
	}
}

func TestHTTPCredentials(t *testing.T) {
	isolate(t)
	server := gitserver.Start(t, gitserver.Options{Token: token})
	revision := "main@sha1:" + server.Commit(t, gitserver.Files{"a/version": "1"})
	refused(t, t.Context(), server.URL, Options{}, "set EXCLAVE_GIT_TOKEN")
	expect(t, strings.Replace(server.URL, "//", "//me:"+token+"@", 1), Options{}, revision, "1")
	refused(t, t.Context(), strings.Replace(server.URL, "//", "//me:"+token+"x@", 1), Options{}, "rejected the credentials")

	for _, variable := range []string{envToken, envPassword} {
		t.Setenv(variable, token+"\n")
		expect(t, server.URL, Options{}, revision, "1")
		t.Setenv(variable, "")
	}
	for _, key := range []string{"password", "bearerToken"} {
		server.SetToken(token)
		dir := t.TempDir()
		write(t, filepath.Join(dir, key), token+"\n")
		s := must(Open(server.URL, Options{Credentials: Credentials{Dir: dir}}))
		must(s.Resolve(t.Context()))
		server.SetToken("rotated")
		if _, err := s.Resolve(t.Context()); err == nil {
			t.Error("the old token still works")
		}
		write(t, filepath.Join(dir, key), "rotated")
		if _, err := s.Resolve(t.Context()); err != nil {
			t.Errorf("after %s rotated: %v", key, err)
		}
	}
}

func TestServerThatEchoesCredentials(t *testing.T) {
	isolate(t)
	t.Setenv(envToken, token)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, "bad "+password, http.StatusBadGateway)
	}))
	defer server.Close()
	refused(t, t.Context(), server.URL+"/fleet.git", Options{}, "502")
}

func TestPrivateCA(t *testing.T) {
	isolate(t)
	server := gitserver.Start(t, gitserver.Options{})
	revision := "main@sha1:" + server.Commit(t, gitserver.Files{"a/version": "1"})
	backend := must(url.Parse(server.URL))
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: backend.Host}))
	defer front.Close()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "ca.crt"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	refused(t, t.Context(), front.URL+backend.Path, Options{}, "--git-ca-file")
	expect(t, front.URL+backend.Path, Options{Credentials: Credentials{Dir: dir}}, revision, "1")
}

func TestSSHCredentials(t *testing.T) {
	isolate(t)
	server, other := gitserver.Start(t, gitserver.Options{}), gitserver.Start(t, gitserver.Options{})
	revision := "main@sha1:" + server.Commit(t, gitserver.Files{"a/version": "1"})
	with := func(key, knownHosts string) Options {
		return Options{Credentials: Credentials{KeyFile: key, KnownHostsFile: knownHosts}}
	}
	refused(t, t.Context(), server.SSHURL, with("", server.KnownHostsFile), "no SSH key")
	refused(t, t.Context(), server.SSHURL, with(other.KeyFile, server.KnownHostsFile), "rejected the SSH key")
	refused(t, t.Context(), server.SSHURL, with(server.KeyFile, other.KnownHostsFile), "is not known")
	refused(t, t.Context(), server.SSHURL, with(server.KeyFile, ""), "known_hosts")

	dir := t.TempDir()
	host, _, _ := strings.Cut(string(must(os.ReadFile(server.KnownHostsFile))), " ")
	_, otherKey, _ := strings.Cut(string(must(os.ReadFile(other.KnownHostsFile))), " ")
	write(t, filepath.Join(dir, "changed"), host+" "+otherKey)
	refused(t, t.Context(), server.SSHURL, with(server.KeyFile, filepath.Join(dir, "changed")), "differs from")

	key := must(ssh.ParseRawPrivateKey(must(os.ReadFile(server.KeyFile))))
	write(t, filepath.Join(dir, "identity"), string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(token))))))
	write(t, filepath.Join(dir, "known_hosts"), string(must(os.ReadFile(server.KnownHostsFile))))
	refused(t, t.Context(), server.SSHURL, Options{Credentials: Credentials{Dir: dir}}, "has a passphrase")
	write(t, filepath.Join(dir, "password"), token)
	expect(t, server.SSHURL, Options{Credentials: Credentials{Dir: dir}}, revision, "1")

	keyring, socket := agent.NewKeyring(), filepath.Join(dir, "s")
	if err := keyring.Add(agent.AddedKey{PrivateKey: key}); err != nil {
		t.Fatal(err)
	}
	listener := must(net.Listen("unix", socket))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, conn)
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", socket)
	expect(t, server.SSHURL, with("", server.KnownHostsFile), revision, "1")
}

func TestServerThatHangs(t *testing.T) {
	isolate(t)
	server := gitserver.Start(t, gitserver.Options{})
	server.Commit(t, gitserver.Files{"a": "1"})
	server.Hang()
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	opts := Options{Credentials: Credentials{KeyFile: server.KeyFile, KnownHostsFile: server.KnownHostsFile}}
	for _, location := range []string{server.URL, server.SSHURL, "ssh://git@" + silent.Addr().String() + "/fleet"} {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		refused(t, ctx, location, opts, "did not answer in time")
		cancel()
	}
}

func BenchmarkCheckout(b *testing.B) {
	server, files := gitserver.Start(b, gitserver.Options{}), gitserver.Files{}
	for i := range 1000 {
		files[fmt.Sprintf("apps/%d/%d.yaml", i%4, i)] = strings.Repeat(fmt.Sprintf("name: app-%d\n", i), 20)
	}
	server.Commit(b, files)
	server.Git(b, "repack", "-adq") // as a forge keeps it
	s := must(Open(server.URL, Options{}))
	for b.Loop() {
		checkout := must(s.Checkout(b.Context()))
		b.StopTimer()
		_ = checkout.Close()
		b.StartTimer()
	}
}
