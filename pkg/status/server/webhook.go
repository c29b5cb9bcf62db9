package server

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"strings"
)

// maxPayload is far above a push event's size. The body is hashed, never kept or read.
const maxPayload = 5 << 20

// Webhook takes a Git server's signed call as a reason to poll, and believes nothing else in it.
type Webhook struct {
	Secret string
	Poll   func()
}

func (h Webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "use POST", http.StatusMethodNotAllowed)
		return
	}
	mac := hmac.New(sha256.New, []byte(h.Secret))
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= maxPayload {
		_, err = io.Copy(mac, http.MaxBytesReader(w, r.Body, maxPayload))
	}
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		http.Error(w, "the body is past the limit of 5 MiB", http.StatusRequestEntityTooLarge)
	case err != nil:
		http.Error(w, "the body cannot be read", http.StatusBadRequest)
	case !h.signed(r.Header, mac.Sum(nil)):
		http.Error(w, "the call is not signed with the webhook's secret", http.StatusUnauthorized)
	default:
		h.Poll()
		w.WriteHeader(http.StatusAccepted)
	}
}

// signed checks GitHub's, Gitea's or Bitbucket's signature of the body, or the token that GitLab sends instead.
func (h Webhook) signed(header http.Header, sum []byte) bool {
	// GitHub sends Bitbucket's header too, with SHA-1, so that one comes last.
	signature := cmp.Or(header.Get("X-Hub-Signature-256"), header.Get("X-Gitea-Signature"), header.Get("X-Hub-Signature"))
	if signature != "" {
		claimed, err := hex.DecodeString(strings.TrimPrefix(signature, "sha256="))
		return err == nil && hmac.Equal(claimed, sum)
	}
	return h.Secret != "" && hmac.Equal([]byte(header.Get("X-Gitlab-Token")), []byte(h.Secret))
}
