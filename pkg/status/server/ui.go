package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// ErrNoToken refuses an address that other machines can reach.
var ErrNoToken = errors.New("other machines can reach that address, so the page needs a token of your own")

// UI is where the page is served, and to whom.
type UI struct {
	listener net.Listener
	guard    guard
	// URL opens the page. It holds the token, unless that is the operator's.
	URL string
}

// ListenUI opens an address. With no token it makes one up, and takes only a loopback address.
func ListenUI(address, token string) (*UI, error) {
	host, port, err := net.SplitHostPort(address)
	loopback := contract.IsLoopback(strings.ToLower(host))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%q is not HOST:PORT, such as 127.0.0.1:8082", address)
	case token == "" && !loopback:
		return nil, ErrNoToken
	case token != "" && len(token) < contract.ShortestUIToken:
		return nil, fmt.Errorf("the token must have at least %d characters; `openssl rand -hex 16` makes one", contract.ShortestUIToken)
	case loopback && net.ParseIP(host) == nil:
		// No resolver gets a say in where localhost is.
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	opens := url.URL{Scheme: "http", Host: listener.Addr().String(), Path: "/"}
	if bound := listener.Addr().(*net.TCPAddr); bound.IP.IsUnspecified() {
		opens.Host = fmt.Sprint("localhost:", bound.Port)
	}
	if token == "" {
		token = rand.Text()
		opens.RawQuery = tokenParameter + "=" + token
	}
	return &UI{listener: listener, guard: guard{token: token, loopback: loopback}, URL: opens.String()}, nil
}

// Serve serves a page behind the guard until ctx ends, and closes the address.
func (ui *UI) Serve(ctx context.Context, page http.Handler) error {
	guarded := ui.guard
	guarded.page = page
	server := &manager.Server{Name: "ui", Listener: ui.listener, ShutdownTimeout: new(time.Second), Server: &http.Server{
		Handler: guarded, MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute,
		// OPTIONS * would pass the guard by.
		DisableGeneralOptionsHandler: true,
	}}
	if err := server.Start(ctx); err != nil {
		return fmt.Errorf("serve the page: %w", err)
	}
	return nil
}
