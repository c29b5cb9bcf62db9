package kube

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"
	"k8s.io/client-go/util/connrotation"
)

// dialerFor returns a dialer that goes through a kubeconfig's proxy-url, if there is one.
// A transport's own Proxy would not do: pods' connections to the API server cross as bare TCP.
func dialerFor(proxyURL string) (connrotation.DialFunc, error) {
	direct := &net.Dialer{Timeout: probeTimeout}
	if proxyURL == "" {
		return direct.DialContext, nil
	}
	through, err := url.Parse(proxyURL)
	if err != nil {
		// The parser's own error would quote the password.
		return nil, errors.New("its proxy-url is not a URL")
	}
	dial := httpProxy{through}.dial
	if through.Scheme == "socks5" {
		socks, err := proxy.FromURL(through, direct)
		if err != nil {
			return nil, err
		}
		dial = socks.(proxy.ContextDialer).DialContext
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, fmt.Errorf("through the proxy %s: %w", through.Host, err)
		}
		return conn, nil
	}, nil
}

type httpProxy struct{ *url.URL }

func (p httpProxy) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dial, port := new(net.Dialer).DialContext, "80"
	if p.Scheme == "https" {
		dial, port = new(tls.Dialer).DialContext, "443"
	}
	conn, err := dial(ctx, network, net.JoinHostPort(p.Hostname(), cmp.Or(p.Port(), port)))
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err := p.connect(conn, address); !keep() || err != nil {
		_ = conn.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return conn, nil
}

func (p httpProxy) connect(conn net.Conn, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if p.User != nil {
		password, _ := p.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(p.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The buffer can be dropped: a TLS server says nothing before its client has.
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // The body is the tunnel.
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return err
}
