package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"

	"github.com/exclave-dev/exclave/pkg/contract"
)

const (
	tokenParameter = "token"
	// contentPolicy lets the page load only its own files, and run no inline script or style.
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// guard lets through only requests that read, and that know the token.
type guard struct {
	token string
	// loopback has it refuse any other Host, which is how a web site would reach it by rebinding a name.
	loopback bool
	page     http.Handler
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": contentPolicy, "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff",
		"Referrer-Policy": "no-referrer", "Cache-Control": "no-store",
		"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
	} {
		w.Header().Set(name, value)
	}
	host, query := url.URL{Host: r.Host}, r.URL.Query()
	switch {
	case g.loopback && !contract.IsLoopback(strings.ToLower(host.Hostname())):
		http.Error(w, "This page answers only as localhost or a loopback address.", http.StatusForbidden)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "This page only reads. To change something, commit to Git.", http.StatusMethodNotAllowed)
	case query.Has(tokenParameter) && same(query.Get(tokenParameter), g.token):
		g.admit(w, r, query)
	case !query.Has(tokenParameter) && g.knows(r):
		g.page.ServeHTTP(w, r)
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "This page needs its token. Open the URL that exclave printed, or add ?token=TOKEN to this one.", http.StatusUnauthorized)
	}
}

// admit trades the token in a URL for a cookie. The page never sees the token, so none of its links can repeat it.
func (g guard) admit(w http.ResponseWriter, r *http.Request, query url.Values) {
	http.SetCookie(w, g.cookie(r))
	query.Del(tokenParameter)
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	r.RequestURI = r.URL.RequestURI()
	if r.Header.Get("Sec-Fetch-Mode") != "navigate" {
		g.page.ServeHTTP(w, r)
		return
	}
	// A browser is sent on, so that the token leaves its address bar. Two slashes would name another server.
	w.Header().Set("Location", "/"+strings.TrimLeft(r.RequestURI, "/"))
	w.WriteHeader(http.StatusSeeOther)
}

func (g guard) knows(r *http.Request) bool {
	if bearer, given := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); given && same(bearer, g.token) {
		return true
	}
	want := g.cookie(r)
	got, err := r.Cookie(want.Name)
	return err == nil && same(got.Value, want.Value)
}

// cookie has the port in its name, because a browser shares cookies between a host's ports.
func (g guard) cookie(r *http.Request) *http.Cookie {
	derived := hmac.New(sha256.New, []byte(g.token))
	derived.Write([]byte("cookie"))
	host := url.URL{Host: r.Host}
	return &http.Cookie{
		Name: "exclave-" + host.Port(), Value: hex.EncodeToString(derived.Sum(nil)), Path: "/",
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	}
}

// same takes a time that tells nothing of either text, not even its length.
func same(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
