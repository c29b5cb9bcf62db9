package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"time"
)

// Dialer makes TCP connections that notice a cut within DefaultSilence even while idle.
func Dialer() *net.Dialer {
	const step = DefaultSilence / 3
	return &net.Dialer{
		Timeout:         DefaultSilence,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: step, Interval: step, Count: 2},
	}
}

// APIServer returns the target that reaches an API server at one of its URLs.
// It passes TLS through, and stays with an endpoint until that one fails.
func APIServer(endpoints func() []string) DialFunc {
	// patience leaves a client's ten seconds for a handshake room for three endpoints.
	const patience = 3 * time.Second
	// turn counts the endpoints given up so far.
	var turn atomic.Uint32
	return func(ctx context.Context, _ string) (io.ReadWriteCloser, error) {
		urls := endpoints()
		errs := []error{errors.New("no endpoint of the home API server answers")}
		first := turn.Load()
		for i := range uint32(len(urls)) {
			giveUp := func() { turn.CompareAndSwap(first+i, first+i+1) }
			dialer := Dialer()
			if len(urls) > 1 {
				dialer.Timeout = patience
			}
			conn, err := dialURL(ctx, dialer, urls[(first+i)%uint32(len(urls))])
			if err == nil {
				return &probation{TCPConn: conn, giveUp: giveUp}, nil
			}
			giveUp()
			errs = append(errs, err)
		}
		return nil, errors.Join(errs...)
	}
}

func dialURL(ctx context.Context, dialer *net.Dialer, endpoint string) (*net.TCPConn, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Hostname() == "" {
		return nil, fmt.Errorf("endpoint %q is not a URL such as https://NAME:6443", endpoint)
	}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443")))
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

// probation gives up an endpoint that takes a connection and a request, and
// never answers, as a load balancer does when it has nothing behind it.
type probation struct {
	*net.TCPConn
	giveUp                func()
	asked, answered, shut atomic.Bool
}

func (p *probation) Read(b []byte) (int, error) {
	n, err := p.TCPConn.Read(b)
	if n > 0 {
		p.answered.Store(true)
	}
	if err != nil && !p.answered.Load() && (p.asked.Load() || !p.shut.Load()) {
		p.giveUp()
	}
	return n, err
}

func (p *probation) Write(b []byte) (int, error) {
	p.asked.Store(true)
	return p.TCPConn.Write(b)
}

func (p *probation) CloseWrite() error {
	p.shut.Store(true)
	if p.asked.Load() && !p.answered.Load() {
		p.giveUp()
	}
	return p.TCPConn.CloseWrite()
}

func (p *probation) Close() error {
	p.shut.Store(true)
	return p.TCPConn.Close()
}
