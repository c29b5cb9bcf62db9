// Package gateway carries IP packets between the pods of clusters that have no route between them.
//
// A Gateway on each node takes the packets for other clusters from a TUN device, and passes them to
// the Hub in the link's relay. The agent's Bridge joins the hubs of home and host, over the link's
// streams. Packets keep their addresses, so each cluster's network plugin judges them by their true
// ends. No part remembers a connection, so connections outlast a restart of any.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

const (
	// repairEvery is how often the routes and rules are written again, since a firewall's reload can remove them.
	repairEvery = 30 * time.Second
	redialAfter = 500 * time.Millisecond
)

// Gateway serves one node, for all its cluster's links.
type Gateway struct {
	Device *Device
	// Views must hold one before Run is called.
	Views *watched.Value[*View]
	// Dial reaches a relay, and Token returns what proves to it that this is a gateway.
	Dial  func(ctx context.Context, network, address string) (net.Conn, error)
	Token func() ([]byte, error)
	Log   *slog.Logger

	mu sync.RWMutex
	// attached holds each link's relays that have the agent. The last got it last: an earlier one may be cut and not know it yet.
	attached map[string][]*pipe
}

// Run serves until ctx ends. It closes the device, which leaves no route or rule.
func (g *Gateway) Run(ctx context.Context) error {
	g.attached = map[string][]*pipe{}
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return errors.Join(g.keepConfigured(ctx), g.Device.Close()) })
	parts.Go(func() error { g.keepRelays(ctx); return nil })
	parts.Go(g.readDevice)
	return parts.Wait()
}

func (g *Gateway) view() *View {
	v, _ := g.Views.Get()
	return v
}

func (g *Gateway) keepConfigured(ctx context.Context) error {
	repair := time.Tick(repairEvery)
	var written []family
	for due := true; ; {
		v, changed := g.Views.Get()
		if wanted := v.families(); due || !reflect.DeepEqual(wanted, written) {
			if err := g.Device.configure(wanted); err != nil {
				return err
			}
			written = wanted
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
			due = false
		case <-repair:
			due = true
		}
	}
}

func (g *Gateway) readDevice() error {
	buffer := make([]byte, maxPacket)
	for {
		n, err := g.Device.file.Read(buffer[tagSize:])
		if errors.Is(err, os.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the node's packets: %w", err)
		}
		if p, valid := parse(buffer[:tagSize+n]); valid {
			p = p.fromCallee()
			g.act(p, g.view().outbound(p.from, p.to))
		}
	}
}

func (g *Gateway) act(p packet, v verdict) {
	switch v.action {
	case drop:
	case refuse:
		if refusal, due := p.refusal(); due {
			g.act(refusal, verdict{action: deliver})
		}
	case deliver:
		_, _ = g.Device.file.Write(p.bytes[tagSize:]) // The kernel refuses only a malformed packet, which is then lost.
	case carry:
		p.setTag(v.tag)
		g.mu.RLock()
		defer g.mu.RUnlock()
		if relays := g.attached[v.link]; len(relays) > 0 {
			relays[len(relays)-1].send(p)
		}
	}
}

// keepRelays stays connected to every relay pod, since the agent may use any.
func (g *Gateway) keepRelays(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	stops := map[Relay]context.CancelFunc{}
	for ctx.Err() == nil {
		v, changed := g.Views.Get()
		for r, stop := range stops {
			if !slices.Contains(v.Relays, r) {
				stop()
				delete(stops, r)
			}
		}
		for _, r := range v.Relays {
			if stops[r] == nil {
				ctx, stop := context.WithCancel(ctx)
				stops[r] = stop
				running.Go(func() { g.keepRelay(ctx, r) })
			}
		}
		watched.Await(ctx, changed)
	}
}

func (g *Gateway) keepRelay(ctx context.Context, r Relay) {
	var warned time.Time
	for ctx.Err() == nil {
		if err := g.useRelay(ctx, r); ctx.Err() == nil && time.Since(warned) > time.Minute {
			g.Log.Warn("no connection to the relay; trying again", "link", r.Link, "relay", r.Address, "error", err)
			warned = time.Now()
		}
		kube.Pause(ctx, redialAfter)
	}
}

func (g *Gateway) useRelay(ctx context.Context, r Relay) error {
	token, err := g.Token()
	if err != nil {
		return err
	}
	dialling, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	conn, err := g.Dial(dialling, "tcp", r.Address.String())
	if err != nil {
		return err
	}
	relay := newPipe(conn, conn.SetReadDeadline)
	defer g.setAttached(r.Link, relay, false)
	relay.tell(note{Token: string(token)})
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { g.announce(ctx, relay); return nil })
	parts.Go(func() error {
		return relay.run(ctx, func(p packet) {
			if !p.meddles() {
				g.act(p, g.view().inbound(r.Link, p.from, p.to, p.tag()))
			}
		}, func(n note) { g.setAttached(r.Link, relay, n.Attached) })
	})
	return parts.Wait()
}

// announce tells a relay which addresses are on this node, and again after each change.
func (g *Gateway) announce(ctx context.Context, relay *pipe) {
	var told []netip.Addr
	for ctx.Err() == nil {
		v, changed := g.Views.Get()
		if addresses := append(slices.SortedFunc(maps.Keys(v.Pods), netip.Addr.Compare), v.Addresses...); !slices.Equal(addresses, told) {
			relay.tell(note{Addresses: addresses})
			told = addresses
		}
		watched.Await(ctx, changed)
	}
}

func (g *Gateway) setAttached(link string, relay *pipe, attached bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.attached[link] = without(g.attached[link], relay)
	if attached {
		g.attached[link] = append(g.attached[link], relay)
	}
}
