package source

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/gitserver"
)

// fakeGitHub issues tokens for installation 42 of App 7, which the user "me" owns. Git accepts only the newest.
type fakeGitHub struct {
	url      string
	key      *rsa.PrivateKey
	issued   atomic.Int64
	lifetime atomic.Int64
	down     atomic.Bool
}

func startGitHub(t *testing.T, git *gitserver.Server) *fakeGitHub {
	g, routes := &fakeGitHub{key: must(rsa.GenerateKey(rand.Reader, 2048))}, http.NewServeMux()
	g.lifetime.Store(int64(time.Hour))
	routes.HandleFunc("GET /api/v3/users/me/installation", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{"id": 42}`) })
	routes.HandleFunc("POST /api/v3/app/installations/42/access_tokens", func(w http.ResponseWriter, _ *http.Request) {
		issued := fmt.Sprint(token, g.issued.Add(1))
		git.SetToken(issued)
		w.WriteHeader(http.StatusCreated)
		_, _ = fmt.Fprintf(w, `{"token": %q, "expires_at": %q}`, issued, time.Now().Add(time.Duration(g.lifetime.Load())).Format(time.RFC3339))
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.down.Load():
			w.WriteHeader(http.StatusBadGateway)
		case !g.accepts(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")):
			w.WriteHeader(http.StatusUnauthorized)
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	g.url = server.URL + "/api/v3"
	return g
}

func (g *fakeGitHub) accepts(jwt string) bool {
	parts := strings.Split(jwt, ".")
	sum := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	var claims struct {
		Iss      string
		Iat, Exp int64
	}
	now := time.Now().Unix()
	return rsa.VerifyPKCS1v15(&g.key.PublicKey, crypto.SHA256, sum[:], must(base64.RawURLEncoding.DecodeString(parts[2]))) == nil &&
		json.Unmarshal(must(base64.RawURLEncoding.DecodeString(parts[1])), &claims) == nil &&
		claims.Iss == "7" && claims.Iat <= now && now < claims.Exp && claims.Exp <= now+600
}

// secret writes the App's Secret, with some keys and values changed.
func (g *fakeGitHub) secret(t *testing.T, changes ...string) Options {
	dir := t.TempDir()
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(g.key)})
	pairs := append([]string{"githubAppID", "7\n", "githubAppInstallationID", "42", "githubAppPrivateKey", string(key), "githubAppBaseURL", g.url}, changes...)
	for i := 0; i < len(pairs); i += 2 {
		write(t, filepath.Join(dir, pairs[i]), pairs[i+1])
	}
	return Options{Credentials: Credentials{Dir: dir}}
}

func TestGitHubApp(t *testing.T) {
	isolate(t)
	git := gitserver.Start(t, gitserver.Options{Token: "none yet"})
	revision := "main@sha1:" + git.Commit(t, gitserver.Files{"a/version": "1"})
	github := startGitHub(t, git)
	from := must(Open(git.URL, github.secret(t)))
	poll := func(when string, wantIssued int64) {
		t.Helper()
		if _, err := from.Resolve(t.Context()); err != nil || github.issued.Load() != wantIssued {
			t.Errorf("%s: %d tokens were issued, want %d; error %v", when, github.issued.Load(), wantIssued, err)
		}
	}
	poll("at first", 1)
	poll("with a good token", 1)
	git.SetToken("revoked")
	github.lifetime.Store(int64(renewBefore / 2))
	poll("with a revoked token", 2)
	poll("near the token's end", 3)
	github.down.Store(true)
	poll("near its end, with the API down", 3)
	refused(t, t.Context(), git.URL, github.secret(t), "502")
	github.down.Store(false)

	expect(t, git.URL, github.secret(t, "githubAppInstallationID", "", "githubAppInstallationOwner", "me"), revision, "1")
	refused(t, t.Context(), git.URL, github.secret(t, "githubAppID", "8"), "GitHub rejected its key")
	refused(t, t.Context(), git.URL, github.secret(t, "githubAppInstallationID", "43"), "no such installation")
	refused(t, t.Context(), git.URL, github.secret(t, "githubAppInstallationID", ""), "a GitHub App needs")
	refused(t, t.Context(), git.URL, github.secret(t, "githubAppPrivateKey", token), "not an RSA key")
	refused(t, t.Context(), git.SSHURL, github.secret(t), "https://")

	// What install gives a pod is the App's keys, and not a token that will end.
	mounted, data := t.TempDir(), must(from.Secret())
	for key, content := range data {
		write(t, filepath.Join(mounted, key), string(content))
	}
	if len(data) != 4 || data["githubAppBaseURL"] == nil {
		t.Fatalf("the Secret has %d keys, want the App's 4", len(data))
	}
	git.SetToken("ended")
	expect(t, git.URL, Options{Credentials: Credentials{Dir: mounted}}, revision, "1")
}
