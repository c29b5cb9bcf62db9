package source

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// githubApp is the keys that Flux's Secret has for a GitHub App. The zero value is none.
type githubApp struct{ id, installation, owner, privateKey, baseURL string }

// keys gives each field by its key in the Secret.
func (a *githubApp) keys() map[string]*string {
	return map[string]*string{
		"githubAppID": &a.id, "githubAppInstallationID": &a.installation, "githubAppInstallationOwner": &a.owner,
		"githubAppPrivateKey": &a.privateKey, "githubAppBaseURL": &a.baseURL,
	}
}

func (c Credentials) readApp() (app githubApp, err error) {
	for key, field := range app.keys() {
		*field, err = c.text(key)
		if err != nil {
			return githubApp{}, err
		}
	}
	if app != (githubApp{}) && (app.id == "" || app.privateKey == "" || app.installation == "" && app.owner == "") {
		return githubApp{}, errors.New("a GitHub App needs githubAppID, githubAppPrivateKey, and githubAppInstallationID or githubAppInstallationOwner; add what is missing")
	}
	return app, nil
}

// renewBefore is how long before its end a token is replaced, so that it outlasts a fetch.
const renewBefore = 10 * time.Minute

// appTokens keeps an installation's token, which GitHub issues for an hour.
type appTokens struct {
	mu      sync.Mutex
	app     githubApp
	token   string
	expires time.Time
}

// get returns a token, and whether it is one that was used before.
func (t *appTokens) get(ctx context.Context, s secrets) (token string, reused bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.app == s.app && time.Until(t.expires) > renewBefore {
		return t.token, true, nil
	}
	token, expires, err := requestToken(ctx, s)
	switch {
	case err == nil:
		t.app, t.token, t.expires = s.app, token, expires
		return token, false, nil
	case t.app == s.app && time.Now().Before(t.expires):
		return t.token, true, nil // GitHub's API can be down while Git is not
	default:
		return "", false, fmt.Errorf("getting a token for the GitHub App %s: %w", s.app.id, err)
	}
}

func (t *appTokens) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expires = time.Time{}
}

func requestToken(ctx context.Context, s secrets) (token string, expires time.Time, err error) {
	transport, err := newTransport(s.caFile)
	if err != nil {
		return "", expires, err
	}
	defer transport.CloseIdleConnections()
	api := githubAPI{client: &http.Client{Transport: transport}, baseURL: strings.TrimSuffix(cmp.Or(s.app.baseURL, "https://api.github.com"), "/")}
	api.jwt, err = s.app.sign(time.Now())
	if err != nil {
		return "", expires, err
	}
	installation := s.app.installation
	if installation == "" {
		if installation, err = api.findInstallation(ctx, s.app.owner); err != nil {
			return "", expires, err
		}
	}
	answer, err := api.call(ctx, http.MethodPost, "/app/installations/"+url.PathEscape(installation)+"/access_tokens", `{"permissions":{"contents":"read"}}`)
	if err == nil && answer.Token == "" {
		err = errors.New("the answer holds no token; check githubAppBaseURL")
	}
	return answer.Token, answer.ExpiresAt, err
}

// sign makes the JSON Web Token by which an App proves who it is.
func (a *githubApp) sign(now time.Time) (string, error) {
	parsed, _ := ssh.ParseRawPrivateKey([]byte(a.privateKey))
	key, isRSA := parsed.(*rsa.PrivateKey)
	if !isRSA {
		return "", errors.New("githubAppPrivateKey is not an RSA key in PEM; use the file that GitHub generated")
	}
	// GitHub allows ten minutes, and its clock may differ from this one.
	claims, err := json.Marshal(struct {
		Issuer  string `json:"iss"`
		Issued  int64  `json:"iat"`
		Expires int64  `json:"exp"`
	}{a.id, now.Add(-time.Minute).Unix(), now.Add(5 * time.Minute).Unix()})
	if err != nil {
		return "", err
	}
	encode := base64.RawURLEncoding.EncodeToString
	unsigned := encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode(claims)
	sum := sha256.Sum256([]byte(unsigned))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])
	return unsigned + "." + encode(signature), err
}

type githubAPI struct {
	client       *http.Client
	baseURL, jwt string
}

// githubAnswer is an installation, or a token for one.
type githubAnswer struct {
	ID        json.Number `json:"id"`
	Token     string      `json:"token"`
	ExpiresAt time.Time   `json:"expires_at"`
}

var errNotInstalled = errors.New("GitHub knows no such installation; check githubAppInstallationID or githubAppInstallationOwner, and githubAppBaseURL")

func (g githubAPI) findInstallation(ctx context.Context, owner string) (string, error) {
	answer, err := g.call(ctx, http.MethodGet, "/orgs/"+url.PathEscape(owner)+"/installation", "")
	if errors.Is(err, errNotInstalled) {
		answer, err = g.call(ctx, http.MethodGet, "/users/"+url.PathEscape(owner)+"/installation", "")
	}
	return answer.ID.String(), err
}

// call shows nothing of an answer's body in an error, as a server may echo what it was sent.
func (g githubAPI) call(ctx context.Context, method, path, body string) (answer githubAnswer, err error) {
	request, err := http.NewRequestWithContext(ctx, method, g.baseURL+path, strings.NewReader(body))
	if err != nil {
		return answer, errors.New("githubAppBaseURL is not a URL; write it as https://HOST/api/v3")
	}
	request.Header.Set("Authorization", "Bearer "+g.jwt)
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("Content-Type", "application/json")
	response, err := g.client.Do(request)
	if err != nil {
		return answer, err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK, http.StatusCreated:
		if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer) != nil {
			return answer, errors.New("the answer is not GitHub's; check githubAppBaseURL")
		}
		return answer, nil
	case http.StatusUnauthorized:
		return answer, errors.New("GitHub rejected its key; check githubAppID, githubAppPrivateKey and this machine's clock")
	case http.StatusNotFound:
		return answer, errNotInstalled
	case http.StatusUnprocessableEntity:
		return answer, errors.New("it may not read repositories; give it the permission Contents: read")
	default:
		return answer, fmt.Errorf("GitHub answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
}
