package source

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

type httpSession struct {
	session   transport.UploadPackSession
	transport *http.Transport
}

func dialHTTP(endpoint transport.Endpoint, s secrets) (session, error) {
	roundTripper, err := newTransport(s.caFile)
	if err != nil {
		return nil, err
	}
	var auth transport.AuthMethod
	switch {
	case s.bearerToken != "":
		auth = &githttp.TokenAuth{Token: s.bearerToken}
	case s.username != "" || s.password != "":
		auth = &githttp.BasicAuth{Username: s.basicUser(), Password: s.password}
	}
	endpoint.User, endpoint.Password = "", ""
	inner, err := githttp.NewClient(&http.Client{Transport: roundTripper}).NewUploadPackSession(&endpoint, auth)
	if err != nil {
		return nil, err
	}
	return &httpSession{session: inner, transport: roundTripper}, nil
}

func newTransport(caFile string) (*http.Transport, error) {
	roundTripper := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}
	if caFile == "" {
		return roundTripper, nil
	}
	roots, err := TrustedRoots(caFile)
	roundTripper.TLSClientConfig = &tls.Config{RootCAs: roots}
	return roundTripper, err
}

func (s *httpSession) list(ctx context.Context) (*packp.AdvRefs, error) {
	return s.session.AdvertisedReferencesContext(ctx)
}

func (s *httpSession) fetch(ctx context.Context, request *packp.UploadPackRequest) (io.ReadCloser, error) {
	return s.session.UploadPack(ctx, request)
}

func (s *httpSession) close() { s.transport.CloseIdleConnections() }
