package lab

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/exclave-dev/exclave/test/must"
)

// Proxy forwards TCP on loopback, and can stall as a cut network does.
type Proxy struct {
	// Address is where it listens, as host:port.
	Address string

	network network // the target's
	target  string
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	stalled chan struct{}   // closed to resume; nil while bytes flow
	current context.Context // ends the connections that are open now
	drop    context.CancelFunc
}

// NewProxy forwards to target, a host:port, until the test ends.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	p, err := newProxy("", target)
	must.Succeed(t, err)
	t.Cleanup(p.close)
	return p
}

func newProxy(n network, target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{Address: listener.Addr().String(), network: n, target: target}
	p.current, p.drop = context.WithCancel(context.Background())
	accepting := make(chan struct{})
	p.stop = func() {
		_ = listener.Close()
		<-accepting
	}
	go func() {
		defer close(accepting)
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.mu.Lock()
			ctx := p.current
			p.mu.Unlock()
			p.running.Go(func() { p.forward(ctx, conn) })
		}
	}()
	return p, nil
}

// Stall holds every byte, on old connections and on new ones, until Resume.
func (p *Proxy) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stalled == nil {
		p.stalled = make(chan struct{})
	}
}

// Resume delivers what was held. Call Drop first to lose it instead.
func (p *Proxy) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stalled != nil {
		close(p.stalled)
		p.stalled = nil
	}
}

// Drop closes the connections that are open now.
func (p *Proxy) Drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop()
	p.current, p.drop = context.WithCancel(context.Background())
}

func (p *Proxy) close() {
	p.stop()
	p.Drop()
	p.running.Wait()
}

func (p *Proxy) forward(ctx context.Context, near net.Conn) {
	defer near.Close()
	far, err := p.network.dial(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	defer far.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.running.Go(func() { p.copy(ctx, far, near); cancel() })
	p.running.Go(func() { p.copy(ctx, near, far); cancel() })
	<-ctx.Done()
}

func (p *Proxy) copy(ctx context.Context, to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		p.mu.Lock()
		stalled := p.stalled
		p.mu.Unlock()
		if stalled != nil {
			select {
			case <-stalled:
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
