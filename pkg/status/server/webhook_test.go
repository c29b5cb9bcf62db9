package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWebhook(t *testing.T) {
	// The example in GitHub's documentation of webhook signatures.
	const (
		secret    = "It's a Secret to Everybody"
		body      = "Hello, World!"
		signature = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	)
	oversized := strings.Repeat("x", maxPayload+1)
	for name, test := range map[string]struct {
		method, header, value string
		body                  io.Reader
		want                  int
	}{
		"GitHub":                  {"POST", "X-Hub-Signature-256", "sha256=" + signature, strings.NewReader(body), http.StatusAccepted},
		"Gitea":                   {"POST", "X-Gitea-Signature", signature, strings.NewReader(body), http.StatusAccepted},
		"Bitbucket":               {"POST", "X-Hub-Signature", "sha256=" + signature, strings.NewReader(body), http.StatusAccepted},
		"Bitbucket, another body": {"POST", "X-Hub-Signature", "sha256=" + signature, strings.NewReader("Goodbye"), http.StatusUnauthorized},
		"GitLab":                  {"POST", "X-Gitlab-Token", secret, strings.NewReader(body), http.StatusAccepted},
		"unsigned":                {"POST", "X-Other", secret, strings.NewReader(body), http.StatusUnauthorized},
		"another body":            {"POST", "X-Gitea-Signature", signature, strings.NewReader("Goodbye"), http.StatusUnauthorized},
		"another token":           {"POST", "X-Gitlab-Token", "guess", strings.NewReader(body), http.StatusUnauthorized},
		"oversized":               {"POST", "X-Gitlab-Token", secret, strings.NewReader(oversized), http.StatusRequestEntityTooLarge},
		"oversized, no length":    {"POST", "X-Gitlab-Token", secret, io.MultiReader(strings.NewReader(oversized)), http.StatusRequestEntityTooLarge},
		"GET":                     {"GET", "X-Gitlab-Token", secret, nil, http.StatusMethodNotAllowed},
	} {
		t.Run(name, func(t *testing.T) {
			request, answer, polled := httptest.NewRequest(test.method, "/", test.body), httptest.NewRecorder(), false
			request.Header.Set(test.header, test.value)
			Webhook{Secret: secret, Poll: func() { polled = true }}.ServeHTTP(answer, request)
			if answer.Code != test.want || polled != (test.want == http.StatusAccepted) {
				t.Errorf("answered %d, and polled is %t", answer.Code, polled)
			}
		})
	}
}
