// Package notify sends events to Flux's notification-controller. Sending never
// waits: events queue, in order, for as long as the receiver is down or slow.
package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/kube"
)

const (
	firstRetry, slowestRetry = 250 * time.Millisecond, 5 * time.Second
	// shutdownGrace is how long a process that is stopping goes on sending.
	shutdownGrace = 2 * time.Second
)

// Event is something that happened to an App, to a cluster, or to the fleet.
type Event struct {
	// Cluster is empty for the fleet.
	Cluster string
	// App is empty for the cluster itself and its manifests.
	App      string
	Revision string
	Reason   string
	Message  string
	Failure  bool
	// Token, when set, lets the receiver drop the same event from another
	// reconciler. Otherwise the event is never taken for a repeat.
	Token string
}

// subject is what an event is about. Flux keeps a commit status for each.
type subject struct{ cluster, app string }

func (e Event) subject() subject { return subject{e.Cluster, e.App} }

// pending is an event that the receiver has not taken yet.
type pending struct {
	Event
	at time.Time
	// merged counts the earlier repeats that it stands for.
	merged int
}

// Notifier queues events for one receiver.
type Notifier struct {
	receiver *receiver
	log      *slog.Logger
	wake     chan struct{}
	dropped  atomic.Int64

	mu      sync.Mutex
	limiter limiter
	queue   queue
}

// New makes a notifier for the receiver at address.
func New(address string, log *slog.Logger) (*Notifier, error) {
	receiver, err := newReceiver(address)
	if err != nil {
		return nil, err
	}
	return &Notifier{receiver: receiver, log: log, wake: make(chan struct{}, 1), limiter: limiter{}}, nil
}

// Send queues an event.
func (n *Notifier) Send(event Event) {
	// Every attempt carries the same token, so the receiver drops one whose answer was lost.
	event.Token = cmp.Or(event.Token, rand.Text())
	n.mu.Lock()
	due, lost := n.limiter.admit(&pending{Event: event, at: time.Now()})
	n.dropped.Add(int64(lost + n.queue.push(due...)))
	n.mu.Unlock()
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

// Dropped counts the events that will never reach the receiver.
func (n *Notifier) Dropped() int64 { return n.dropped.Load() }

// Run delivers events in order until ctx ends, and then for a moment more.
func (n *Notifier) Run(ctx context.Context) {
	sending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, stop) })
	tick := time.NewTicker(repeatWindow / 30)
	defer tick.Stop()
	for ctx.Err() == nil {
		n.drain(sending, time.Now())
		select {
		case <-n.wake:
		case <-tick.C:
		case <-ctx.Done():
		}
	}
	// Repeats that are held back cannot wait for their window to end.
	n.drain(sending, time.Now().Add(repeatWindow))
	n.mu.Lock()
	defer n.mu.Unlock()
	if unsent := len(n.queue.events); unsent > 0 {
		n.dropped.Add(int64(unsent))
		n.log.Warn("stopping with events that the receiver has not taken", "events", unsent)
	}
}

// drain queues the repeats that are due by now, and returns when the queue is empty or ctx has ended.
func (n *Notifier) drain(ctx context.Context, now time.Time) {
	n.mu.Lock()
	n.dropped.Add(int64(n.queue.push(n.limiter.release(now)...)))
	n.mu.Unlock()
	for next := n.first(); next != nil; next = n.first() {
		err := n.deliver(ctx, next)
		if errors.Is(err, errRejected) {
			n.dropped.Add(1)
			n.log.Error("an event is dropped", "cluster", next.Cluster, "app", next.App, "reason", next.Reason, "error", err)
		} else if err != nil {
			return
		}
		n.mu.Lock()
		n.queue.pop()
		n.mu.Unlock()
	}
}

func (n *Notifier) first() *pending {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.queue.events) == 0 {
		return nil
	}
	return n.queue.events[0]
}

// deliver tries until the receiver takes or rejects the event, or ctx ends.
func (n *Notifier) deliver(ctx context.Context, event *pending) error {
	backoff := wait.Backoff{Duration: firstRetry, Factor: 2, Jitter: 0.2, Cap: slowestRetry, Steps: math.MaxInt}
	for isRetry := false; ; isRetry = true {
		err := n.receiver.post(ctx, event)
		switch {
		case err == nil && isRetry:
			n.log.Info("the receiver takes events again")
			return nil
		case err == nil, errors.Is(err, errRejected), ctx.Err() != nil:
			return err
		case !isRetry:
			n.log.Warn("events wait for their receiver", "error", err)
		}
		if !kube.Pause(ctx, backoff.Step()) {
			return ctx.Err()
		}
	}
}
