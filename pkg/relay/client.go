package relay

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/libp2p/go-yamux/v5"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// Client is the agent's end of the streams to one relay's pods.
type Client struct {
	// AwaitCluster, if set, blocks while the relay's cluster is known to be out of reach.
	AwaitCluster func(context.Context)
	// Connect reaches a pod's attach port. Its context covers only the connecting.
	Connect func(ctx context.Context, pod string) (io.ReadWriteCloser, error)
	// Targets is all that the relay can reach through this agent.
	Targets Targets
	// Silence defaults to DefaultSilence.
	Silence time.Duration
	Log     *slog.Logger

	relays attachments
}

// Run keeps a stream open to each pod until ctx ends, since a Service spreads
// connections over all of them.
func (c *Client) Run(ctx context.Context, pods []string) {
	var tasks sync.WaitGroup
	for _, pod := range pods {
		tasks.Go(func() { c.keepAttached(ctx, pod) })
	}
	tasks.Wait()
}

// Dial opens a connection to one of the relay's targets. A refusal is the error of the first Read.
func (c *Client) Dial(ctx context.Context, target, argument string) (*Conn, error) {
	return c.relays.open(ctx, target, argument)
}

// Pod is one of a relay's pods.
type Pod struct{ Name, IP string }

// Attached returns the pods that have a stream, the oldest stream first, and a
// channel that closes when the answer may have changed.
func (c *Client) Attached() ([]Pod, <-chan struct{}) {
	up, changed := c.relays.list()
	pods := make([]Pod, len(up))
	for i, stream := range up {
		pods[i] = stream.relay
	}
	return pods, changed
}

// LastAttached returns when any pod last had a stream.
func (c *Client) LastAttached() time.Time { return c.relays.lastUp() }

func (c *Client) keepAttached(ctx context.Context, pod string) {
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Cap: 3 * time.Second, Steps: math.MaxInt}
	log := c.Log.With("relay", pod)
	delay, warned := backoff.DelayFunc(), time.Time{}
	for {
		if c.AwaitCluster != nil {
			c.AwaitCluster(ctx)
		}
		start := time.Now()
		err := c.attachOnce(ctx, pod, log)
		if ctx.Err() != nil {
			return
		}
		if time.Since(start) > backoff.Cap {
			delay = backoff.DelayFunc()
		}
		if time.Since(warned) > time.Minute {
			log.Warn("no stream to the relay; trying again", "error", err)
			warned = time.Now()
		}
		if !kube.Pause(ctx, delay()) {
			return
		}
	}
}

func (c *Client) attachOnce(ctx context.Context, pod string, log *slog.Logger) error {
	silence := cmp.Or(c.Silence, DefaultSilence)
	carrier, ip, err := c.connect(ctx, pod, silence)
	if err != nil {
		return err
	}
	defer carrier.Close()
	stream, err := newSession(yamux.Client, carrier, silence)
	if err != nil {
		return err
	}
	defer c.relays.add(&attachment{session: stream, relay: Pod{pod, ip}})()
	log.Info("attached to the relay")
	return stream.serve(ctx, c.Targets, log)
}

func (c *Client) connect(ctx context.Context, pod string, patience time.Duration) (io.ReadWriteCloser, string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	carrier, err := c.Connect(ctx, pod)
	if err != nil {
		return nil, "", err
	}
	keep := context.AfterFunc(ctx, func() { _ = carrier.Close() })
	ip, err := exchangeGreetings(carrier)
	if err != nil || !keep() {
		return nil, "", errors.Join(err, ctx.Err())
	}
	return carrier, ip, nil
}
