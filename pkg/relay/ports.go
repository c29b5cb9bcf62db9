package relay

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
)

const (
	// RouteLife is how long a port stays open after it was last asked for. It thus
	// outlasts every copy of its EndpointSlice, and is not taken for another pod's.
	RouteLife = 10 * time.Minute
	maxRoutes = 12_000
)

// Route is one port of one endpoint in the other cluster.
type Route struct {
	// ID is the argument of the route's connections.
	ID string `json:"id"`
	// Port is the one that it had, if any, which it gets again when it can.
	Port int32 `json:"port,omitempty"`
}

// Ports gives each route a listener of its own.
type Ports struct {
	ctx   context.Context
	stop  context.CancelFunc
	serve func(ctx context.Context, client net.Conn, route string)
	tasks sync.WaitGroup

	mu   sync.Mutex
	open map[string]openPort
}

type openPort struct {
	number int32
	expiry *time.Timer
}

// NewPorts serves connections until ctx ends or Close is called.
func NewPorts(ctx context.Context, serve func(ctx context.Context, client net.Conn, route string)) *Ports {
	p := &Ports{serve: serve, open: map[string]openPort{}}
	p.ctx, p.stop = context.WithCancel(ctx)
	return p
}

// Close ends every listener and connection, and waits for them.
func (p *Ports) Close() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.tasks.Wait()
}

// Open returns each route's port, which is listening.
func (p *Ports) Open(routes []Route) ([]int32, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.ctx.Err(); err != nil {
		return nil, err
	}
	numbers := make([]int32, len(routes))
	for i, route := range routes {
		port, known := p.open[route.ID]
		if !known || !port.expiry.Stop() {
			var err error
			if port, err = p.start(route); err != nil {
				return nil, err
			}
		}
		port.expiry.Reset(RouteLife)
		numbers[i] = port.number
	}
	return numbers, nil
}

func (p *Ports) start(route Route) (openPort, error) {
	if len(p.open) >= maxRoutes {
		return openPort{}, fmt.Errorf("the tunnel already has %d ports open, one for each port of each endpoint; use network: Routed", maxRoutes)
	}
	listener, number, err := listenNear(route.Port)
	if err != nil {
		return openPort{}, err
	}
	port := openPort{number: number}
	forget := func() {
		_ = listener.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.open[route.ID] == port {
			port.expiry.Stop()
			delete(p.open, route.ID)
		}
	}
	port.expiry = time.AfterFunc(RouteLife, forget)
	p.open[route.ID] = port
	p.tasks.Go(func() {
		defer forget() // After an error, the next request opens the port again.
		_ = acceptAll(p.ctx, listener, func(ctx context.Context, client net.Conn) { p.serve(ctx, client, route.ID) })
	})
	return port, nil
}

// listenNear opens the wanted port, or else a free one at random.
func listenNear(number int32) (listener net.Listener, _ int32, err error) {
	const tries = 200
	for range tries {
		if number >= contract.FirstRoutePort && number <= contract.LastRoutePort {
			if listener, err = net.Listen("tcp", ":"+strconv.Itoa(int(number))); !errors.Is(err, syscall.EADDRINUSE) {
				break
			}
		}
		number = contract.FirstRoutePort + rand.Int32N(contract.LastRoutePort-contract.FirstRoutePort+1)
	}
	return listener, number, err
}
