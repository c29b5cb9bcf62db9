package relay

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// attachWait is how long a connection waits for a stream, which covers a reconnection.
const attachWait = 10 * time.Second

// ErrDetached is the error of a connection that found no stream to carry it.
var ErrDetached = errors.New("the agent is not attached to the relay")

// attachment is a stream that is up.
type attachment struct {
	*session
	// relay is known at the agent's end.
	relay Pod
	// carriesUDP is nil until the agent has asked the relay.
	carriesUDP atomic.Pointer[bool]
}

// attachments are the streams that are up, oldest first. The zero value is empty.
type attachments struct {
	mu      sync.Mutex
	up      []*attachment
	changed chan struct{}
	// changedAt is when they last changed.
	changedAt time.Time
}

// add lists a stream until remove is called.
func (a *attachments) add(added *attachment) (remove func()) {
	a.replace(func(up []*attachment) []*attachment { return append(up, added) })
	return func() {
		a.replace(func(up []*attachment) []*attachment {
			return slices.DeleteFunc(up, func(other *attachment) bool { return other == added })
		})
	}
}

func (a *attachments) replace(edit func([]*attachment) []*attachment) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.up, a.changedAt = edit(slices.Clone(a.up)), time.Now()
	if a.changed != nil {
		close(a.changed)
		a.changed = nil
	}
}

// list returns the streams, and a channel that closes when they next change.
func (a *attachments) list() ([]*attachment, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.changed == nil {
		a.changed = make(chan struct{})
	}
	return a.up, a.changed
}

// lastUp returns when there was last a stream, which is zero if there has been none.
func (a *attachments) lastUp() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.up) > 0 {
		return time.Now()
	}
	return a.changedAt
}

// open starts a connection on the newest stream: an older one may be cut and not know it yet.
func (a *attachments) open(ctx context.Context, target, argument string) (*Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, attachWait, ErrDetached)
	defer cancel()
	for {
		up, changed := a.list()
		for _, stream := range slices.Backward(up) {
			if conn, err := stream.open(ctx, target, argument); !errors.Is(err, ErrCut) {
				return conn, err
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
