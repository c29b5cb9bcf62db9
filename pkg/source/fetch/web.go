package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/pkg/source/lockfile"
)

const (
	userAgent = "exclave"

	errPlainHTTP source.Refusal = "http:// is not encrypted, and is allowed on loopback only; use https://"
)

// originOf is the scheme, host and port of a URL.
func originOf(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

// guard is the transport of one conversation. It sees each request, so no redirect or index gets around its rules.
type guard struct {
	// local is true if the source itself is on loopback. A server elsewhere cannot send a request there in the clear.
	local bool
	alive func()
	// login is for one origin, which is reached through own.
	login       helmLogin
	own, others *http.Transport
}

func (f *Fetcher) newGuard(sourceHost string, login helmLogin, alive func()) (*guard, error) {
	gitCAFile, _ := f.options.Git.Trusted()
	roots, err := source.TrustedRoots(f.options.Credentials.caFile(), gitCAFile, login.CAFile)
	if err != nil {
		return nil, err
	}
	newTransport := func() *http.Transport {
		// An archive that is served as if it had been compressed on the way must arrive as it is.
		return &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DisableCompression: true, TLSClientConfig: &tls.Config{RootCAs: roots}}
	}
	g := &guard{local: contract.IsLoopback(sourceHost), alive: alive, login: login, own: newTransport(), others: newTransport()}
	if login.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(login.CertFile, login.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("reading the client certificate for %s: %w", lockfile.WithoutCredentials(login.URL), err)
		}
		g.own.TLSClientConfig.Certificates = []tls.Certificate{certificate}
	}
	return g, nil
}

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && (!g.local || !contract.IsLoopback(request.URL.Hostname())) {
		return nil, errPlainHTTP
	}
	through := g.others
	if g.login.origin == originOf(request.URL) {
		through, request = g.own, request.Clone(request.Context())
		if g.login.Username+g.login.Password != "" {
			request.SetBasicAuth(g.login.Username, g.login.Password)
		}
	} else if first := firstOf(request); originOf(first.URL) != originOf(request.URL) && first.Header.Get("Authorization") == request.Header.Get("Authorization") {
		// net/http passes the header on to another port, and to a subdomain.
		request = request.Clone(request.Context())
		request.Header.Del("Authorization")
	}
	response, err := through.RoundTrip(request)
	if err == nil {
		g.alive()
	}
	return response, err
}

// firstOf goes back along a chain of redirects.
func firstOf(request *http.Request) *http.Request {
	for request.Response != nil {
		request = request.Response.Request
	}
	return request
}

func (g *guard) close() {
	g.own.CloseIdleConnections()
	g.others.CloseIdleConnections()
}

// statusError is a server's answer. Its body is never shown, as it may echo what was sent.
type statusError struct {
	code int
	// advice says how to give credentials.
	advice string
}

func (e statusError) Error() string {
	answer := fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
	if e.code == http.StatusUnauthorized || e.code == http.StatusForbidden {
		return answer + "; " + e.advice
	}
	return answer
}

// loginAdvice keeps a failure to read the logins until a server asks for one, as it does not matter to a public source.
func loginAdvice(unreadable error, otherwise string) string {
	if unreadable != nil {
		return fmt.Sprintf("its login could not be read: %v", unreadable)
	}
	return otherwise
}

func isNotFound(err error) bool {
	status, _ := errors.AsType[statusError](err)
	return status.code == http.StatusNotFound
}

// explain leaves out the URLs in an error, since one that a redirect gave may be signed.
func explain(err error, advice string) error {
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return errors.New("the server's certificate is signed by an unknown authority; name its CA with --source-ca-file")
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return statusError{answer.StatusCode, advice}
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// page is one thing to get over HTTP, for a source.
type page struct {
	source lockfile.Source
	url    string
	// what names it in an error.
	what  string
	limit int64
}

func (f *Fetcher) get(ctx context.Context, p page, to io.Writer) error {
	if err := checkWebURL(p.url); err != nil {
		return source.Refusal(fmt.Sprintf("%s is at %s: %v", p.what, lockfile.WithoutCredentials(p.url), err))
	}
	target, _ := url.Parse(p.url) // Both have been checked.
	named, _ := url.Parse(p.source.URL)
	var login helmLogin
	advice := "a remote file is fetched with no credentials, so name its Git repository instead"
	if p.source.Kind == lockfile.KindChart {
		var err error
		login, err = f.options.Credentials.helmLogin(named, target)
		advice = loginAdvice(err, "give a login that may read it, with `helm repo add --username` or --source-credentials")
	}
	return f.servers.talk(ctx, target.Host, func(ctx context.Context, alive func()) error {
		guard, err := f.newGuard(named.Hostname(), login, alive)
		if err != nil {
			return err
		}
		defer guard.close()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, lockfile.WithoutCredentials(p.url), nil)
		if err != nil {
			return err
		}
		request.Header.Set("User-Agent", userAgent)
		retrying := transport.NewRetry(guard, transport.WithRetryStatusCodes(http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout))
		response, err := (&http.Client{Transport: retrying}).Do(request)
		if err != nil {
			return explain(err, advice)
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return statusError{response.StatusCode, advice}
		}
		return copyAtMost(watchedWriter{to, alive}, response.Body, response.ContentLength, p.limit, p.what)
	})
}

func contentPage(s lockfile.Source, url string) page {
	if s.Kind == lockfile.KindChart {
		return page{s, url, "its archive", maxArchiveSize}
	}
	return page{s, url, "it", maxArchiveSize}
}

func (f *Fetcher) webBlob(pin lockfile.Pin, url, extension string) blob {
	return blob{pin.Digest, nameOf(pin, pin.Digest, extension), func(ctx context.Context, to io.Writer) error {
		err := f.get(ctx, contentPage(pin.Source, url), to)
		if isNotFound(err) && pin.Kind == lockfile.KindChart {
			return fmt.Errorf("its archive is no longer at %s; run `exclave lock --update`", url)
		}
		return err
	}}
}
